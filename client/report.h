/* Tells the user, on stderr and in clang's form, what went wrong. */
#pragma once

#include "client/command.h"
#include "schema/result.h"

#include <stdio.h>

/* Takes `problem`, and returns the outcome that it stands for. The client's own problems have HTTP status 0.
 */
Outcome report_problem(Problem *problem);

/* Prints nothing if `note` is NULL. */
void report_note(const char *place, const char *note);

/* The job's stderr, diagnostics and crash. `name` is the module's name in the request. Lines are quoted
 * from `module` and `files`, which may be NULL. */
Outcome report_result(const Result *result, const char *name, const Blob *module, const FileSet *files);

/* A crash's members and its stack, one to a line. */
void report_crash_facts(FILE *stream, const json_t *crash);
