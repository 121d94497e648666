/* One job of the search for the pass that made a module wrong. It compares the input with the module after a
 * few of the step's runs of passes, and ends the job as soon as it knows a narrower step, or the pass. */
#pragma once

#include "schema/check.h"
#include "server/worker/check/comparison.h"
#include "server/worker/compile/compilation.h"

#include <stdnoreturn.h>

/* Before the passes. All that it is given must outlive them. */
void bisection_start(const Compilation *c, LLVMModuleRef input, const CompareOptions *options,
                     CheckStep step);

/* For when the passes have ended, and the job has not. */
noreturn void bisection_missed_its_runs(void);
