/* What the user is told when a job fails in the interpreter: an answer without a verdict. */
#pragma once

#include "server/compile/plan.h"

/* The end of a sentence about a job that gave no report, such as "ran out of time". */
char *how_job_ended(const Result *result);

/* One job, whose failure in the interpreter becomes the outcome "unsupported". */
PlanStep plan_interpreted_run;
