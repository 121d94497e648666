/* Keeps one worker program running, with job processes forked ahead of need. Any thread may take one. */
#pragma once

#include "server/jobs/build_stamp.h"
#include "server/jobs/job_process.h"
#include "server/jobs/worker_options.h"

typedef struct WarmProcess WarmProcess;

/* Runs no other build than `build`, which outlives it. Each has an address layout of its own, and target
 * machines ready for the list `primed`, which may be NULL. */
WarmProcess *warm_process_start(const BuildStamp *build, const WorkerOptions *options, char *const *primed,
                                GError **error);

/* It stops with the last reference, and its jobs with it. */
WarmProcess *warm_process_ref(WarmProcess *warm);
void warm_process_unref(WarmProcess *warm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WarmProcess, warm_process_unref)

/* The oldest spare, or a new process if it needs a runner. NULL while the program is being started again. */
JobProcess *warm_process_take(WarmProcess *warm, JobShape shape);

/* Orders new spares for those that were taken. It comes after a job has begun, so as not to hold that up. */
void warm_process_refill(WarmProcess *warm);

/* -1 while the program is being started again. */
pid_t warm_process_pid(const WarmProcess *warm);

/* How the program first ended unasked, such as "exited with status 127", or NULL. Borrowed. */
const char *warm_process_first_end(const WarmProcess *warm);
