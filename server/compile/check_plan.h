/* A check as a plan. Every step that runs passes is a job of its own, since passes and plugins have state.
 *
 * 1. The plain compile, so that a failure is that compile's own, with its key and its record.
 * 2. The comparison of the module before and after the passes.
 * 3. After a difference, the same without the promises that the interpreter cannot check.
 * 4. After a miscompile, the bisection, and then the guilty pass by itself.
 * 5. Otherwise, steps 2 to 4 for the back end, whose machine code is run beside the IR that it was made from.
 */
#pragma once

#include "server/compile/plan.h"

PlanStep plan_check;
