/* The daemon's handle on one exact build of a worker: its warm process, and the job processes forked ahead of
 * need. A warm process that dies is started again. A worker that rests has no process, but keeps its
 * description, and its next job wakes it. Any thread may call these functions. */
#pragma once

#include "schema/result.h"
#include "server/jobs/worker_options.h"

typedef struct Worker Worker;

/* Plugins find LLVM's symbols only in a worker that is linked to libLLVM.so, which forks more slowly. The
 * worker with clang's back end is one of those. */
typedef enum { WORKER_PLAIN, WORKER_FOR_PLUGINS, WORKER_FOR_CLANG, WORKER_KIND_COUNT } WorkerKind;

/* `options` outlive it. */
Worker *worker_start(const char *name, const char *path, WorkerKind kind, const WorkerOptions *options,
                     GError **error);
Worker *worker_ref(Worker *worker);
void worker_unref(Worker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Worker, worker_unref)

/* Before its first job: wakes it, and starts a second warm process for these targets, unless they are NULL.
 */
void worker_prime(Worker *worker, char *const *targets);

/* Ends its processes, unless a job has run in the last `idle_ms`. */
void worker_rest_if_idle(Worker *worker, int64_t idle_ms);

/* How many jobs of all workers have used a primed machine. */
int64_t worker_primed_jobs(void);

WorkerKind worker_kind(const Worker *worker);
const char *worker_name(const Worker *worker);         /* "22" */
const char *worker_llvm_version(const Worker *worker); /* "22.1.8" */

/* For the cache key: the exact build of the worker and its LLVM, and its default triple. */
const char *worker_identity(const Worker *worker);

/* Its entry in the "toolchains" of /v1/info: as JSON without the "targets", and whole as text. Borrowed, and
 * read-only. */
json_t *worker_description(const Worker *worker);
Blob *worker_description_text(const Worker *worker);

/* Whether another build is at the worker's path by now, or none that could be woken. */
bool worker_was_replaced(const Worker *worker);

typedef struct {
    const Request *request; /* with timeout_ms and memory_mb settled, and the bytes of its files */
    Blob *module;
    const FileSet *libraries;
    size_t output_limit;
    int cancel_fd;   /* the job is killed once this is readable; -1 for never */
    int64_t *cpu_us; /* gets the CPU time added, however the job ends; may be NULL */
} JobOrder;

/* Runs one job in a fresh process, and blocks until it has ended. A "crash" in the result lacks only its id.
 *
 * NULL, with `problem`, when there is no result: 400 if the job refused the request; 503 "cancelled"; 503
 * "job_lost" if no process could be had, or it was killed from outside twice over. With plugins that is a
 * crash. */
Result *worker_run(Worker *worker, const JobOrder *order, Problem **problem);
