#include "server/jobs/primed_pool.h"

#include "server/lock.h"

/* Priming holds up that process's forks for some 50 ms, so a run of new targets must not keep it at that. */
enum { BURST = 16, PROFILES_PER_MINUTE = 60 };

struct PrimedPool {
    GMutex lock; /* guards the rest */
    WarmProcess *process;
    unsigned generation; /* of that process, when it got the profiles */
    GHashTable *profiles;
    gint64 paid_until;
};

PrimedPool *primed_pool_new(void) {
    PrimedPool *pool = g_new(PrimedPool, 1);
    *pool = (PrimedPool){
        .profiles = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL)};
    g_mutex_init(&pool->lock);
    return pool;
}

void primed_pool_free(PrimedPool *pool) {
    warm_process_unref(pool->process);
    g_hash_table_unref(pool->profiles);
    g_mutex_clear(&pool->lock);
    g_free(pool);
}

bool primed_pool_may_serve(const Request *request) {
    static const char *const harmless[] = {
        "name",        "passes", "triple",  "cpu",         "features", "emit", "codegen_opt_level",
        "ptx_version", "link",   "remarks", "verify_each", "trace",    NULL};
    g_autoptr(json_t) fields = request_key_fields(request);
    for (void *field = json_object_iter(fields); field; field = json_object_iter_next(fields, field))
        if (!g_strv_contains(harmless, json_object_iter_key(field)))
            return false;
    return true;
}

WarmProcess *primed_pool_process(PrimedPool *pool) {
    LOCK_UNTIL_RETURN(&pool->lock);
    return pool->process ? warm_process_ref(pool->process) : NULL;
}

static bool may_prime_now(PrimedPool *pool) {
    gint64 now = g_get_monotonic_time(), interval = G_TIME_SPAN_MINUTE / PROFILES_PER_MINUTE;
    if (pool->paid_until - now >= BURST * interval)
        return false;
    pool->paid_until = MAX(pool->paid_until, now) + interval;
    return true;
}

void primed_pool_offer(PrimedPool *pool, const WarmProcess *pristine, const TargetProfile *profile) {
    g_autoptr(WarmProcess) full = NULL; /* let go of after the lock; its running jobs keep it */
    g_autoptr(GBytes) bytes = g_bytes_new(profile, sizeof *profile);
    LOCK_UNTIL_RETURN(&pool->lock);
    if (pool->process && warm_process_generation(pool->process) != pool->generation)
        g_hash_table_remove_all(pool->profiles);
    if (g_hash_table_contains(pool->profiles, bytes) || !may_prime_now(pool))
        return;
    if (!pool->process || g_hash_table_size(pool->profiles) == MOST_PROFILES) {
        full = g_steal_pointer(&pool->process);
        g_hash_table_remove_all(pool->profiles);
        pool->process = warm_process_start_twin(pristine, false, NULL);
    }
    if (pool->process && warm_process_prime(pool->process, profile, &pool->generation))
        g_hash_table_add(pool->profiles, g_steal_pointer(&bytes));
}
