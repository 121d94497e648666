/* One worker program on disk, and the build that is there now. Any thread may call these functions. */
#pragma once

#include "server/jobs/worker.h"

typedef struct Program Program;

/* Starts nothing. `options` outlive it. */
Program *program_new(const char *folder, const char *toolchain, WorkerKind kind,
                     const WorkerOptions *options);
void program_free(Program *program);

const char *program_path(const Program *program);
bool program_exists(const Program *program);

/* Before any job: its builds never rest, and are primed for `targets`. Takes the list, which may be NULL. */
void program_keep_ready(Program *program, GStrv targets);

/* A reference to the build that is on disk, or NULL if that has not described itself yet. Never waits. */
Worker *program_peek(Program *program);

/* The same, but a build that is new is started first. NULL, with `error`, if it does not start. */
Worker *program_acquire(Program *program, GError **error);

/* The same for a caller that has no job for it, so a build that had to be started rests at once. */
Worker *program_describe(Program *program, GError **error);

/* Whether an earlier build of it has started. */
bool program_has_started(Program *program);

/* Ends its processes if it has had no job for so long, unless it is kept ready. */
void program_rest_if_idle(Program *program, int64_t idle_ms);
