/* The parts of a running daemon, as handlers see them. main() owns them all, and they outlive every request.
 */
#pragma once

#include "server/access/access.h"
#include "server/common/rate_limit.h"
#include "server/common/reply_budget.h"
#include "server/common/settings.h"
#include "server/compile/compiler.h"
#include "server/triage/reductions/reductions.h"

typedef struct {
    const Settings *settings;
    Access *access;
    Libraries *libraries;
    CudaTools *cuda_tools;
    Toolchains *toolchains;
    Database *database;
    Cache *cache;
    CrashStore *crashes;
    RateLimit *link_rate;
    ReplyBudget *reply_budget, *file_budget;
    Scheduler *scheduler;
    Compiler compiler; /* made of the parts above */
    Reductions *reductions;
    _Atomic bool draining; /* it still serves, but a proxy should send it no more */
    int64_t started_at;    /* on the monotonic clock */
} Service;
