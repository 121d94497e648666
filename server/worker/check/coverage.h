/* The account of what a comparison did and did not compare. */
#pragma once

#include "support/json.h"

typedef enum {
    GAP_UNDEFINED,
    GAP_UNENDING,
    GAP_UNSUPPORTED,
    GAP_UNSUPPORTED_AFTER,
    GAP_UNCERTAIN,
    GAP_KINDS
} GapKind;

typedef struct {
    json_t *compared, *not_compared;
    unsigned functions, functions_compared, runs_compared, runs_left_out;
    unsigned runs_that_differ; /* of those left out: they differ, and may be allowed to */
    bool has_made_up_answers;
    unsigned unreached; /* defined functions that no run entered */
    const char *first_unreached;

    /* Of the current function. Each kind of gap is told by its first reason. */
    unsigned runs, gap_runs[GAP_KINDS];
    char *reasons[GAP_KINDS];
} Coverage;

Coverage coverage_new(void);

/* Takes the reason. `runs` is 0 for a function that could not be tried. */
void coverage_add_gap(Coverage *coverage, GapKind kind, unsigned runs, char *reason);
void coverage_end_function(Coverage *coverage, const char *name);

/* The reason that left out the most runs, or NULL. */
const char *coverage_main_reason(const Coverage *coverage);

json_t *coverage_finish(Coverage *coverage, bool found_difference);
