#include "server/metrics.h"

#include <stdatomic.h>

enum { HTTP_STATUS_LIMIT = 600 };

static _Atomic int64_t replies[HTTP_STATUS_LIMIT], hits, misses;

void metrics_count_reply(unsigned http_status) {
    if (http_status < HTTP_STATUS_LIMIT)
        replies[http_status]++;
}

void metrics_count_lookup(bool hit) {
    atomic_fetch_add(hit ? &hits : &misses, 1);
}

static int64_t uptime_s(const Service *service) {
    return (g_get_monotonic_time() - service->started_at) / G_USEC_PER_SEC;
}

static void set_count(json_t *object, const char *member, int64_t count) {
    json_object_set_new(object, member, json_integer(count));
}

json_t *metrics_to_json(const Service *service) {
    SchedulerStats scheduler = scheduler_stats(service->scheduler);
    json_t *jobs = json_object();
    for (Status status = 0; status < STATUS_COUNT; status++)
        set_count(jobs, status_names[status], scheduler.finished[status]);
    set_count(jobs, "running", scheduler.running);
    set_count(jobs, "queued", scheduler.queued);

    CacheStats stored = cache_stats(service->cache);
    json_t *cache = json_object();
    set_count(cache, "hits", hits);
    set_count(cache, "misses", misses);
    set_count(cache, "entries", stored.entries);
    set_count(cache, "bytes", stored.bytes);
    set_count(cache, "limit_bytes", service->settings->cache_size);

    json_int_t requests = 0;
    for (unsigned status = 0; status < HTTP_STATUS_LIMIT; status++)
        requests += replies[status];
    return json_pack("{ss sI sI so so}", "node", service->settings->node, "uptime_s",
                     (json_int_t)uptime_s(service), "requests", requests, "jobs", jobs, "cache", cache);
}

static void describe(GString *text, const char *name, const char *help) {
    const char *type = g_str_has_suffix(name, "_total") ? "counter" : "gauge";
    g_string_append_printf(text, "# HELP irmill_%s %s.\n# TYPE irmill_%s %s\n", name, help, name, type);
}

static void append_labelled(GString *text, const SchedulerStats *scheduler) {
    describe(text, "jobs_total", "Jobs that gave a result");
    for (Status status = 0; status < STATUS_COUNT; status++)
        g_string_append_printf(text, "irmill_jobs_total{status=\"%s\"} %" G_GINT64_FORMAT "\n",
                               status_names[status], scheduler->finished[status]);
    describe(text, "http_requests_total", "Requests that were answered");
    for (unsigned status = 0; status < HTTP_STATUS_LIMIT; status++)
        if (replies[status])
            g_string_append_printf(text, "irmill_http_requests_total{code=\"%u\"} %" G_GINT64_FORMAT "\n",
                                   status, atomic_load(&replies[status]));
}

char *metrics_to_prometheus(const Service *service) {
    SchedulerStats scheduler = scheduler_stats(service->scheduler);
    CacheStats cache = cache_stats(service->cache);
    const struct {
        const char *name;
        int64_t value;
        const char *help;
    } series[] = {
        {"jobs_running", scheduler.running, "Jobs that are running"},
        {"jobs_queued", scheduler.queued, "Jobs that wait for their turn"},
        {"jobs_cancelled_total", scheduler.cancelled, "Jobs whose clients all went away"},
        {"requests_waiting", scheduler.waiters, "Requests that wait for a job"},
        {"requests_shared_total", scheduler.shared, "Requests that joined an equal request's job"},
        {"cache_hits_total", hits, "Compile requests that the cache answered"},
        {"cache_misses_total", misses, "Compile requests that the cache could not answer"},
        {"cache_entries", cache.entries, "Results in the database"},
        {"cache_bytes", cache.bytes, "The compressed size of the results in the database"},
        {"cache_limit_bytes", service->settings->cache_size, "The most that the database keeps"},
        {"cache_hot_bytes", cache.hot_bytes, "Memory set aside for the results that were lately used"},
        {"cache_unwritten", cache.unwritten, "Results that wait to be written"},
        {"cache_evictions_total", cache.evictions, "Results that were removed to make room"},
        {"cache_damaged_total", cache.damaged, "Stored results that could not be read"},
        {"cache_write_failures_total", cache.write_failures, "Results that could not be stored"},
        {"uptime_seconds", uptime_s(service), "The time since the daemon started"},
    };
    GString *text = g_string_new(NULL);
    append_labelled(text, &scheduler);
    for (size_t i = 0; i < G_N_ELEMENTS(series); i++) {
        describe(text, series[i].name, series[i].help);
        g_string_append_printf(text, "irmill_%s %" G_GINT64_FORMAT "\n", series[i].name, series[i].value);
    }
    return g_string_free(text, false);
}
