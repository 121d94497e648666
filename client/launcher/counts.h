/* How many compiles hit, missed or ran locally, in a file that the processes of a build share: the one that
 * IRMILL_STATS_FILE names, or else the user's own. */
#pragma once

#include "schema/problem.h"

typedef enum { COUNT_HIT, COUNT_MISS, COUNT_LOCAL } CountKind;

/* `reason` is for a local run, and counts up to its first ": ". A build never fails for its counts. */
void counts_add(CountKind kind, const char *reason);

Problem *counts_print(bool as_json) G_GNUC_WARN_UNUSED_RESULT;
Problem *counts_zero(void) G_GNUC_WARN_UNUSED_RESULT;
