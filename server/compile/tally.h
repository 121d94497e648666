/* What requests and their jobs have come to since the daemon started. Any thread may call these functions. */
#pragma once

#include "schema/result.h"
#include "server/common/histogram.h"
#include "server/compile/task.h"

typedef struct {
    _Atomic int64_t finished[STATUS_COUNT], cancelled, hits, misses;
    Histogram queue_times, job_times;
} Tally;

const Tally *tally(void);

/* A copy of the counts of crashes, by signature. */
json_t *tally_crashes(void);

/* A user's job that gave a result. */
void tally_job(const Result *result, int64_t queued_us, int64_t ran_us);

/* One whose clients all went away. */
void tally_cancelled_job(void);

/* A compile request that asked the cache. */
void tally_lookup(const Task *task, bool hit);
