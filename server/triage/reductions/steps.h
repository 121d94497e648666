/* A reduction from beginning to end, in the order of its steps. */
#pragma once

#include "server/triage/reductions/search.h"

/* Confirms the crash and makes its case smaller, until done or stopped. NULL, or why it cannot. */
Problem *steps_reduce(Search *search);

/* Runs the best case again on every toolchain, unless stopped, and records its crash. Returns the "result".
 */
json_t *steps_conclude(Search *search);
