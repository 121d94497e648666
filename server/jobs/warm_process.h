/* Keeps one worker program running, with job processes forked ahead of need. Any thread may take one. */
#pragma once

#include "server/jobs/job_process.h"
#include "server/jobs/worker.h"

typedef struct WarmProcess WarmProcess;

WarmProcess *warm_process_start(const char *path, const WorkerOptions *options, GError **error);
void warm_process_stop(WarmProcess *warm);

/* Another process of the same program, with an address layout of its own. */
WarmProcess *warm_process_start_twin(const WarmProcess *warm, GError **error);

/* The oldest spare, for which a new one is ordered. NULL while the program is being started again. */
JobProcess *warm_process_take(WarmProcess *warm);

/* Whether another file has taken the program's place. It is never started in this one's stead. */
bool warm_process_was_replaced(const WarmProcess *warm);
