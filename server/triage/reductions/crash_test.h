/* The test of a reduction that preserves a crash: its signature must stay. */
#pragma once

#include "server/triage/reductions/search.h"

/* Its result has "crash", which is recorded, the guilty "pass", and "versions". */
extern const ReductionTest crash_test;
