/* What the daemon, the worker and the client must agree on about a check. docs/api.md lists the members of
 * its report. */
#pragma once

#include "schema/check_step.h"
#include "schema/result.h"

#define CHECK_SAME "same"
#define CHECK_MISCOMPILE "miscompile"
#define CHECK_UNDEFINED_BEHAVIOUR "undefined_behaviour"
#define CHECK_INCONCLUSIVE "inconclusive"

#define CHECK_RUNS_ONE_TARGET "machine code is run only for x86-64 with ELF"

/* reports.check, borrowed. NULL if the result has none. */
json_t *check_report_of(const Result *result);
bool check_verdict_is(const json_t *report, const char *verdict);
