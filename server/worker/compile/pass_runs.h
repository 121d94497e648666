/* Numbers the runs of the new pass manager's passes, from 1. Adaptors do not count, and what a pass runs in
 * its turn is part of its own run, since the IR may be half done in between. */
#pragma once

#include "server/worker/trace/tracing.h"

#include <stdint.h>

typedef void PassRunHandler(int64_t number, const ExtPassRun *run);

typedef struct {
    PassRunHandler *on_start, *on_end; /* may be NULL */
} PassRunWatcher;

/* Before the pipeline is made. */
void pass_runs_watch(LLVMModuleRef module, const PassRunWatcher *watcher);
int64_t pass_runs_count(void);
