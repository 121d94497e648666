/* An error, warning, remark or note about a module. JSON is the stored and sent form, and outside the worker
 * only diagnostic.c knows its members. */
#pragma once

#include "schema/job_protocol.h"
#include "support/json.h"

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_REMARK, SEVERITY_NOTE, SEVERITY_COUNT } Severity;

extern const char *const severity_names[SEVERITY_COUNT];

/* Borrows all that it points to, usually from the JSON that it was read from. What is not known is NULL, 0,
 * or STAGE_COUNT. */
typedef struct {
    Severity severity;
    Stage stage;
    const char *message; /* NULL only if there is no diagnostic */
    const char *file;
    size_t line, column;
    const char *function, *pass, *remark_kind, *remark_name, *hint;
    const json_t *arguments; /* of a remark: objects with a "key" and a "value" */
} Diagnostic;

/* The note on a drop_in job that wrote files or missed some. A drop-in from before there were files would
 * take such a result for the tool's, but any diagnostic makes it run the local tool. */
#define DIAGNOSTIC_OF_FILES "the job wrote files, or looked for files that were not sent"

/* `json` may be NULL, or anything that a job sent: a member of the wrong type counts as missing. */
Diagnostic diagnostic_from_json(const json_t *json);
json_t *diagnostic_to_json(const Diagnostic *diagnostic);
