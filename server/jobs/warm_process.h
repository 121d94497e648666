/* Keeps one worker program running, with job processes forked ahead of need. Any thread may take one. */
#pragma once

#include "server/jobs/job_process.h"
#include "server/jobs/worker_options.h"

typedef struct WarmProcess WarmProcess;

WarmProcess *warm_process_start(const char *path, const WorkerOptions *options, GError **error);

/* It stops with the last reference, and its jobs with it. */
WarmProcess *warm_process_ref(WarmProcess *warm);
void warm_process_unref(WarmProcess *warm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WarmProcess, warm_process_unref)

/* Another process of the same program, with an address layout of its own: one that has target machines ready
 * for the list `primed`, or with NULL one for a single job. */
WarmProcess *warm_process_start_twin(const WarmProcess *warm, char *const *primed, GError **error);

/* The oldest spare. NULL while the program is being started again. */
JobProcess *warm_process_take(WarmProcess *warm);

/* Orders new spares for those that were taken. It comes after a job has begun, so as not to hold that up. */
void warm_process_refill(WarmProcess *warm);

/* Whether another file has taken the program's place. It is never started in this one's stead. */
bool warm_process_was_replaced(const WarmProcess *warm);
