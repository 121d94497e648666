/* What a job that ran gave. */
#pragma once

#include "schema/crash.h"
#include "schema/diagnostic.h"
#include "schema/request.h"

typedef enum { STATUS_OK, STATUS_ERROR, STATUS_CRASH, STATUS_TIMEOUT, STATUS_MEMORY, STATUS_COUNT } Status;

extern const char *const status_names[];

typedef struct {
    Status status;
    Emit kind;
    Blob *output; /* only with STATUS_OK; empty for EMIT_NONE */

    FileSet artifacts; /* what the job wrote, with their bytes; none after a failure */

    Blob *trace; /* its texts, as in trace_format.h, on their way to the cache; else NULL */

    /* The reply's members that come from the job, under their names in the API: always "diagnostics",
     * "reports" and "timings_ms"; "stderr" and "stdout" if anything was printed; "trace" if asked for;
     * "crash" after a failure, and after a check that found a miscompile. */
    json_t *details;
} Result;

/* Reference-counted, with an empty object as its details. Only its sole holder may change a result. */
Result *result_new(Status status, Emit kind);
Result *result_ref(Result *result);
void result_unref(Result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Result, result_unref)

/* False for a name that is no status. */
bool status_from_name(const char *name, Status *status);

/* The compiler failed, rather than the input: such a result has a "crash" and is never cached. */
bool status_is_failure(Status status);

/* A job that fails while it interprets says nothing about LLVM, so it has no record. */
bool result_failed_in_interpreter(const Result *result);

/* What these give borrows from the result. Where there is none, it has no `signature` or no `message`. */
Crash result_crash(const Result *result); /* `result` may be NULL */
Diagnostic result_diagnostic(const Result *result, size_t index);
Diagnostic result_first_error(const Result *result);

size_t result_diagnostic_count(const Result *result);

/* For the sole holder. They end the life of what was borrowed from the one that they replace. */
void result_set_crash(Result *result, const Crash *crash);
void result_set_first_error(Result *result, const Diagnostic *error);
