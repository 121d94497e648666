/* A refused request, and its JSON form: {"error": {"code", "message", "field", "hint", ...}}. */
#pragma once

#include "support/json.h"

typedef struct {
    unsigned http_status;
    char *code; /* stable, for programs */
    char *message;
    char *field;   /* may be NULL */
    char *hint;    /* may be NULL */
    GStrv missing; /* the digests for "missing_files", the names for "file_not_sent"; else NULL */
    char *node;    /* the node that wants them */
} Problem;

Problem *problem_new(unsigned http_status, const char *code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* A 400 that blames one field of the request. */
Problem *problem_in_field(const char *code, const char *field, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Takes `hint`, which may be NULL, and returns `problem`. */
Problem *problem_with_hint(Problem *problem, char *hint);

Problem *problem_copy(const Problem *problem);
void problem_free(Problem *problem);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Problem, problem_free)

json_t *problem_to_json(const Problem *problem);

/* NULL if `json` does not have that form. */
Problem *problem_from_json(const json_t *json, unsigned http_status);
