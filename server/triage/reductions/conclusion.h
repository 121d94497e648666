/* The end of a reduction whose witness has a crash. */
#pragma once

#include "server/triage/reductions/search.h"

/* Records the best case, so that it has a bundle and outlasts the reduction, and runs it on every toolchain
 * in so many variants. Adds "crash", "versions" and "history" to the result. */
void conclusion_record_and_compare(Search *search, int variants, json_t *result);
