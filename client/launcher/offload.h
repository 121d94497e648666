/* What the launcher and the distributor make of the server's answer to a back end. A reason says why the work
 * must be done locally, and is for the caller to free. What follows its first ": " is a detail. */
#pragma once

#include "client/connection.h"
#include "client/launcher/plan.h"
#include "schema/result.h"

/* Takes `problem`, and returns its reason. If the user's settings forbid going on locally, it is kept in
 * `fatal`. */
char *offload_reason_of(Problem *problem, Problem **fatal);

/* NULL if the result is what the local compiler would give. */
char *offload_judge(const Plan *plan, const Result *result, const char *clang_version, Problem **fatal);

/* After a crash: how to reduce it, and where IRMILL_CRASH_DIR has got its bundle. NULL for any other result.
 */
char *offload_crash_notice(Connection *connection, const Result *result, const char *source);

/* Saves the module, its text and the key's fields under this name, if IRMILL_KEEP_INPUTS names a folder. */
void offload_keep_inputs(const char *clang, const Request *request, Blob *module, const char *name);
