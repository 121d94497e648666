/* Strips from the best case's text what only distracts its reader, as far as the crash stays the same. */
#pragma once

#include "server/triage/reductions/search.h"

void tidy_module(Search *search);

/* llvm-reduce drops no machine function, and prints MIR at greater length than people write it. This cuts
 * such text down from `mir`, which has passed the test, and keeps whatever is smaller than the best case. */
void tidy_mir(Search *search, Blob *mir);
