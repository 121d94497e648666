/* A job that fails while it interprets says nothing about LLVM. So it has no record, and the user gets an
 * answer without a verdict. */
#pragma once

#include "server/compile/plan.h"

bool failed_in_interpreter(const Result *result);

/* The end of a sentence about a job that gave no report, such as "ran out of time". */
char *how_job_ended(const Result *result);

/* One job, whose failure in the interpreter becomes the outcome "unsupported". */
PlanStep plan_interpreted_run;
