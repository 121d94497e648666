/* The LLVM builds that the daemon offers: one warm worker for each program irmill-worker-NAME.
 * Any thread may call these functions. */
#pragma once

#include "server/jobs/worker.h"

typedef struct Toolchains Toolchains;

/* Starts every worker in `folder` and runs a first job in each, which proves that its sandbox holds.
 * `default_name` may be NULL for the newest LLVM. NULL, with `error`, if one fails or there is none. */
Toolchains *toolchains_start(const char *folder, const char *default_name, const WorkerOptions *options,
                             GError **error);

/* No job may be running. */
void toolchains_stop(Toolchains *toolchains);

/* The default first, then the newest first; NULL-terminated, and fixed for the daemon's life. */
const char *const *toolchains_names(const Toolchains *toolchains);

/* A reference to the worker of that name, or of the default for NULL. A program that was replaced on disk is
 * started anew first, so take a job's key from the same reference that runs it.
 * NULL, with `problem`, for an unknown name (400) or a replacement that does not start (503). */
Worker *toolchains_acquire(Toolchains *toolchains, const char *name, Problem **problem);

/* The same for either kind of worker, with a 400 if the toolchain has none for plugins. Unless it `may_wait`,
 * it gives NULL without a `problem` if the program must be started first. */
Worker *toolchains_choose(Toolchains *toolchains, const char *name, WorkerKind kind, bool may_wait,
                          Problem **problem);
