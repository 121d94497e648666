/* Runs somebody else's program in irmill-tool-sandbox, from memory to memory. */
#pragma once

#include "schema/problem.h"
#include "server/jobs/confined_channel.h"

typedef struct {
    const char *name, *sandbox, *program; /* the last two are paths */
    char *const *arguments;               /* they name its files as TOOL_FILE_FORMAT does */
    const GPtrArray *inputs;              /* of Blob, up to MOST_TOOL_INPUTS */
    int64_t timeout_ms, memory_mb;
    size_t output_limit; /* for its messages too */
    int cancel_fd;       /* it is killed once this is readable; -1 for never */
} ConfinedOrder;

/* The program is untrusted, and so are its output and its messages. */
typedef struct {
    bool timed_out;
    int status; /* as waitpid gives it */
    Blob *output, *messages;
} ConfinedEnd;

void confined_end_clear(ConfinedEnd *end);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ConfinedEnd, confined_end_clear)

/* Blocks until the program has ended. NULL, or why `end` says nothing about the inputs: 400
 * "output_too_large", 501 "cannot_run_tool", 503 "cancelled", or 503 "job_lost". */
Problem *confined_run(const ConfinedOrder *order, ConfinedEnd *end) G_GNUC_WARN_UNUSED_RESULT;
