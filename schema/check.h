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

/* The message about a function's result. That of a program is its exit status. */
#define CHECK_RESULT_DIFFERS "the result differs"

/* The entry of a driver for a module that has a main. The linker's --wrap=main calls it. */
#define CHECK_WRAPPED_MAIN "__wrap_main"

/* reports.check, borrowed. NULL if the result has none. */
json_t *check_report_of(const Result *result);
bool check_verdict_is(const json_t *report, const char *verdict);

/* That of a miscompile: STAGE_PASSES or STAGE_CODEGEN. */
Stage check_stage(const json_t *report);

/* Makes a check's request repeat only the call that shows its report's miscompile. False if it cannot. */
bool check_narrow_to_witness(Request *request, const json_t *report);

/* Whether the report of a check that found no difference speaks for that stage. */
bool check_covers_stage(const json_t *report, Stage stage);
