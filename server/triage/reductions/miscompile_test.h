/* The test of a reduction that preserves a miscompile: a check must still find one at the same stage, so the
 * input stays free of undefined behaviour. The request is a check's. */
#pragma once

#include "server/triage/reductions/search.h"

/* Its result has the report as "check", "crash", which is recorded, the guilty "pass", and "versions". */
extern const ReductionTest miscompile_test;
