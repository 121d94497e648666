/* The reductions that run, each on a thread of its own, and those that have lately ended. They are held in
 * memory; what lasts is the crash record of each result. Any thread may call these functions. */
#pragma once

#include "server/triage/reductions/search.h"

typedef struct Reductions Reductions;

enum { DEFAULT_REDUCTION_BUDGET_MS = 5 * 60 * 1000 };

typedef struct {
    const ReductionTest *test;
    GRegex *pattern; /* for error_test; else NULL */
    int64_t budget_ms;
} ReductionOrder;

/* `compiler` outlives them. */
Reductions *reductions_new(const Compiler *compiler);

/* Cancels those that run, waits for them, and refuses later ones. */
void reductions_stop(Reductions *reductions);
void reductions_free(Reductions *reductions);

/* Copies the task, whose id gives the namespace. Returns the reduction as the API shows it; or NULL, with
 * `problem`. */
json_t *reductions_start(Reductions *reductions, const Task *task, const ReductionOrder *order,
                         Problem **problem);

/* NULL if the caller's namespace has no such reduction; also, with `problem`, if the caller may not cancel
 * it. One that is cancelled ends a moment later. */
json_t *reductions_find(Reductions *reductions, const Caller *caller, const char *id, bool cancel,
                        Problem **problem);
