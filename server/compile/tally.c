#include "server/compile/tally.h"

#include "server/common/lock.h"
#include "server/compile/usage.h"

#include <stdatomic.h>

enum { MOST_SIGNATURES = 200 };

static Tally counts;
static GMutex crashes_lock;
static json_t *crashes; /* from signature to count */

const Tally *tally(void) {
    return &counts;
}

json_t *tally_crashes(void) {
    LOCK_UNTIL_RETURN(&crashes_lock);
    return crashes ? json_deep_copy(crashes) : json_object();
}

/* Each signature is a series that Prometheus must keep, and users choose what crashes. */
static void count_crash(const char *signature) {
    LOCK_UNTIL_RETURN(&crashes_lock);
    if (!crashes)
        crashes = json_object();
    if (json_object_size(crashes) >= MOST_SIGNATURES && !json_object_get(crashes, signature))
        signature = "other";
    json_int_t count = json_integer_value(json_object_get(crashes, signature));
    json_object_set_new(crashes, signature, json_integer(count + 1));
}

void tally_job(const Result *result, int64_t queued_us, int64_t ran_us) {
    counts.finished[result->status]++;
    histogram_add(&counts.queue_times, queued_us);
    histogram_add(&counts.job_times, ran_us);
    const char *signature = result_crash(result).signature;
    if (signature)
        count_crash(signature);
}

void tally_cancelled_job(void) {
    counts.cancelled++;
}

void tally_lookup(const Task *task, bool hit) {
    usage_add(&task->owner, task->id.space, hit ? USAGE_HITS : USAGE_MISSES, 1);
    atomic_fetch_add(hit ? &counts.hits : &counts.misses, 1);
}
