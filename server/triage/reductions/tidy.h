/* Strips from the best case's text what only distracts its reader, as far as the crash stays the same. */
#pragma once

#include "server/triage/reductions/search.h"

void tidy_module(Search *search);
