/* Tells the user, on stderr and in clang's form, what went wrong. */
#pragma once

#include "client/command.h"
#include "schema/result.h"

/* Takes `problem`, and returns the outcome that it stands for. The client's own problems have HTTP status 0.
 */
Outcome report_problem(Problem *problem);

/* The job's stderr, diagnostics and crash. `name` is the module's name in the request. */
Outcome report_result(const Result *result, const char *name, const Blob *module);
