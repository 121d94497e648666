/* What each token has used in each namespace since the daemon started. Any thread may call these functions.
 */
#pragma once

#include "server/access/caller.h"

typedef enum { USAGE_REQUESTS, USAGE_HITS, USAGE_MISSES, USAGE_JOBS, USAGE_CPU_US, USAGE_KINDS } UsageKind;

void usage_add(const Owner *owner, const char *space, UsageKind kind, int64_t amount);

/* An array with an object for each pair, in the order of their names. With a `space`, only that one's. */
json_t *usage_to_json(const char *space);
