/* Cuts down a request for clang's back end: to code generation alone if the fault lies there, and to the
 * flags that it needs. */
#pragma once

#include "server/triage/reductions/search.h"

void cut_cc1(Search *search);
