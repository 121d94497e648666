#include "server/common/rate_limit.h"

#include "server/common/lock.h"

/* Past this many clients within a minute, new ones wait. */
enum { MOST_CLIENTS = 100000 };

struct RateLimit {
    int64_t interval;
    GMutex lock;
    GHashTable *paid_until; /* by client: when it will have its whole allowance again */
    int64_t next_sweep;
};

RateLimit *rate_limit_new(int64_t per_minute) {
    RateLimit *limit = g_new0(RateLimit, 1);
    limit->interval = G_TIME_SPAN_MINUTE / per_minute;
    limit->paid_until = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_mutex_init(&limit->lock);
    return limit;
}

void rate_limit_free(RateLimit *limit) {
    g_hash_table_unref(limit->paid_until);
    g_mutex_clear(&limit->lock);
    g_free(limit);
}

static gboolean has_passed(G_GNUC_UNUSED void *client, void *paid_until, void *now) {
    return *(int64_t *)paid_until <= *(int64_t *)now;
}

unsigned rate_limit_take(RateLimit *limit, const char *client) {
    LOCK_UNTIL_RETURN(&limit->lock);
    int64_t now = g_get_monotonic_time();
    if (now >= limit->next_sweep) {
        g_hash_table_foreach_remove(limit->paid_until, has_passed, &now);
        limit->next_sweep = now + 10 * G_TIME_SPAN_SECOND;
    }
    int64_t *paid_until = g_hash_table_lookup(limit->paid_until, client);
    if (!paid_until && g_hash_table_size(limit->paid_until) >= MOST_CLIENTS)
        return (unsigned)((limit->next_sweep - now) / G_TIME_SPAN_SECOND) + 1;
    if (!paid_until) {
        paid_until = g_new0(int64_t, 1);
        g_hash_table_insert(limit->paid_until, g_strdup(client), paid_until);
    }
    int64_t after = MAX(*paid_until, now) + limit->interval, early = after - now - G_TIME_SPAN_MINUTE;
    if (early > 0)
        return (unsigned)(early / G_TIME_SPAN_SECOND) + 1;
    *paid_until = after;
    return 0;
}
