/* What the daemon, the worker and the client must agree on about a check. docs/api.md lists the members of
 * its report. */
#pragma once

#include "schema/result.h"

#define CHECK_SAME "same"
#define CHECK_MISCOMPILE "miscompile"
#define CHECK_UNDEFINED_BEHAVIOUR "undefined_behaviour"
#define CHECK_INCONCLUSIVE "inconclusive"

/* One job of a check, as the field check_step names it. A job without that field compares. */
typedef enum { CHECK_STEP_COMPARE, CHECK_STEP_BISECT } CheckStepKind;

typedef struct {
    CheckStepKind kind;
    /* A bisection counts the runs of passes from 1. The module is wrong after run `last`, and is not known to
     * be after run `first`, which is 0 for the input. */
    int64_t first, last;
} CheckStep;

/* `text` may be NULL. False if it names no step. */
bool check_step_parse(const char *text, CheckStep *step);
char *check_step_text(const CheckStep *step);

/* reports.check, borrowed. NULL if the result has none. */
json_t *check_report_of(const Result *result);
bool check_verdict_is(const json_t *report, const char *verdict);
