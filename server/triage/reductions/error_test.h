/* The test of a reduction that preserves a message: one that matches the search's pattern must stay. */
#pragma once

#include "server/triage/reductions/search.h"

/* Its result has the "diagnostic", and is not recorded. */
extern const ReductionTest error_test;

/* NULL, with `problem`, unless the text is a pattern within the limits. */
GRegex *error_test_pattern(const char *text, Problem **problem);
