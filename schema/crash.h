/* How a job failed. JSON is the stored and sent form, and only crash.c knows its members. */
#pragma once

#include "schema/job_protocol.h"
#include "support/json.h"

/* Borrows all that it points to, usually from the JSON that it was read from. What is not known is NULL, or
 * its enum's COUNT. */
typedef struct {
    const char *signature; /* NULL only if there was no crash */
    FailureKind kind;
    Stage stage;
    const char *signal, *message, *pass, *function, *hint;
    const char *id, *url; /* the latter once it is recorded */
    json_t *target;       /* the fields of a request that the job settled for itself */
    json_t *stack;        /* see crash_frame */
} Crash;

/* `json` may be NULL. */
Crash crash_from_json(const json_t *json);
json_t *crash_to_json(const Crash *crash);

/* NULL if not known. */
const char *crash_kind_name(const Crash *crash);
const char *crash_stage_name(const Crash *crash);

/* A frame in a user's plugin reads "[plugin libMine.so] NAME". */
#define PLUGIN_FRAME_PREFIX "[plugin "

/* The innermost is the first. NULL past the last. */
const char *crash_frame(const Crash *crash, size_t index);

/* It ran out of time or memory. */
bool crash_met_a_limit(const Crash *crash);

/* Whether both tell of one failure. A job meets a limit wherever it happens to be, so for time and memory the
 * stage is enough. So it is for a miscompile whose pass is not known, and for one of the back end, whose
 * passes change their names between releases. */
bool crashes_are_same(const Crash *a, const Crash *b);

/* Of a record, as GET /v1/crashes/ID gives it. */
Crash crash_of_record(const json_t *record);
