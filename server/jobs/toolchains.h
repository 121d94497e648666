/* The LLVM builds that the daemon offers: one for each program irmill-worker-NAME. The default is always
 * ready. Another starts when it is first needed, and rests when it is idle. Any thread may call these
 * functions. */
#pragma once

#include "server/jobs/worker.h"

typedef struct Toolchains Toolchains;

/* Starts the default worker in `folder` and runs a first job in it, which proves that the sandbox holds.
 * `default_name` may be NULL for the newest LLVM that starts. NULL, with `error`, if there is no such worker.
 */
Toolchains *toolchains_start(const char *folder, const char *default_name, const WorkerOptions *options,
                             GError **error);

/* No job may be running. */
void toolchains_stop(Toolchains *toolchains);

/* The default first, then the newest first; NULL-terminated, and fixed for the daemon's life. */
const char *const *toolchains_names(const Toolchains *toolchains);

/* The names of one toolchain for each major version above that of `name`, or below it, the nearest first. The
 * caller frees the array, which borrows them. */
GPtrArray *toolchains_beyond(const Toolchains *toolchains, const char *name, bool newer);

/* Changes when a plain worker is added, removed or replaced. Starts nothing. */
Digest toolchains_fingerprint(const Toolchains *toolchains);

/* A reference to the worker of that name, or of the default for NULL. A program that is new on disk is
 * started first, so take a job's key from the same reference that runs it.
 * NULL, with `problem`, for an unknown name (400) or a program that does not start (503). */
Worker *toolchains_acquire(Toolchains *toolchains, const char *name, Problem **problem);

/* The same for any kind of worker, with a 400 if the toolchain has none of that kind. Unless it `may_wait`,
 * it gives NULL without a `problem` if the program must be started first. */
Worker *toolchains_choose(Toolchains *toolchains, const char *name, WorkerKind kind, bool may_wait,
                          Problem **problem);

/* These take one of the names. The first gives a reference to its plain worker, or NULL if that does not
 * start, and leaves no new process running. */
Worker *toolchains_describe(Toolchains *toolchains, const char *name);
bool toolchains_has_worker(const Toolchains *toolchains, const char *name, WorkerKind kind);
