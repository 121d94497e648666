/* The parts of the daemon that it takes to compile. It borrows them all, and they outlive every request. */
#pragma once

#include "server/jobs/toolchains.h"
#include "server/scheduling/scheduler.h"
#include "server/storage/cache.h"
#include "server/storage/crash_store.h"

typedef struct {
    const Settings *settings;
    Libraries *libraries;
    Toolchains *toolchains;
    Cache *cache;
    CrashStore *crashes;
    Scheduler *scheduler;
    ReplyBudget *file_budget; /* of the stored files that jobs hold */
    CudaTools *cuda_tools;
} Compiler;
