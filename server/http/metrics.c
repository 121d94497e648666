#include "server/http/metrics.h"

#include "server/common/log.h"
#include "server/compile/tally.h"
#include "server/compile/usage.h"

#include <stdatomic.h>

enum { HTTP_STATUS_LIMIT = 600 };

/* A request is timed in the first class that fits it. */
static const struct {
    const char *label, *route_prefix;
    bool only_hits;
} classes[] = {
    {"class=\"hit\"", "/v1/compile", true},
    {"class=\"compile\"", "/v1/compile", false},
    {"class=\"run\"", "/v1/run", false},
    {"class=\"check\"", "/v1/check", false},
    {"class=\"results\"", "/v1/results", false},
    {"class=\"crashes\"", "/v1/crashes", false},
    {"class=\"reductions\"", "/v1/reductions", false},
    {"class=\"links\"", "/v1/links", false},
    {"class=\"other\"", "", false},
};

static _Atomic int64_t replies[HTTP_STATUS_LIMIT], evictions;
static Histogram request_times[G_N_ELEMENTS(classes)];

void metrics_count_reply(unsigned http_status, const char *route, bool is_hit, int64_t duration_us) {
    if (http_status < HTTP_STATUS_LIMIT)
        replies[http_status]++;
    size_t class = 0;
    while (!g_str_has_prefix(route, classes[class].route_prefix) || (classes[class].only_hits && !is_hit))
        class ++;
    histogram_add(&request_times[class], duration_us);
}

void metrics_count_eviction(void) {
    evictions++;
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
        set_count(jobs, status_names[status], tally()->finished[status]);
    set_count(jobs, "running", scheduler.running);
    set_count(jobs, "queued", scheduler.queued);

    CacheStats stored = cache_stats(service->cache);
    json_t *cache = json_object();
    set_count(cache, "hits", tally()->hits);
    set_count(cache, "misses", tally()->misses);
    set_count(cache, "entries", stored.entries);
    set_count(cache, "bytes", stored.bytes);
    set_count(cache, "limit_bytes", service->settings->cache_size);

    json_int_t requests = 0;
    for (unsigned status = 0; status < HTTP_STATUS_LIMIT; status++)
        requests += replies[status];
    return json_pack("{ss sI sI so so s{sb sb}}", "node", service->settings->node, "uptime_s",
                     (json_int_t)uptime_s(service), "requests", requests, "jobs", jobs, "cache", cache,
                     "database", "writable", database_is_writable(service->database), "damaged",
                     database_is_damaged(service->database));
}

static void describe_as(GString *text, const char *type, const char *name, const char *help) {
    g_string_append_printf(text, "# HELP irmill_%s %s.\n# TYPE irmill_%s %s\n", name, help, name, type);
}

static void describe(GString *text, const char *name, const char *help) {
    describe_as(text, g_str_has_suffix(name, "_total") ? "counter" : "gauge", name, help);
}

static void append_histograms(GString *text) {
    describe_as(text, "histogram", "http_request_duration_seconds",
                "From a request's first line to its reply");
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        histogram_append(&request_times[i], "irmill_http_request_duration_seconds", classes[i].label, text);
    describe_as(text, "histogram", "job_wait_seconds", "How long jobs waited for their turn");
    histogram_append(&tally()->queue_times, "irmill_job_wait_seconds", NULL, text);
    describe_as(text, "histogram", "job_duration_seconds", "How long jobs ran");
    histogram_append(&tally()->job_times, "irmill_job_duration_seconds", NULL, text);
}

/* The daemon makes each signature from a kind and a hash, so none needs escaping. */
static void append_crashes(GString *text) {
    describe(text, "crashes_total", "Jobs that crashed or ran out of time or memory");
    g_autoptr(json_t) crashes = tally_crashes();
    const char *signature;
    json_t *count;
    json_object_foreach (crashes, signature, count) {
        g_string_append_printf(text, "irmill_crashes_total{signature=\"%s\"} %" JSON_INTEGER_FORMAT "\n",
                               signature, json_integer_value(count));
    }
}

/* The names of tokens and namespaces need no escaping either. */
static void append_usage(GString *text) {
    static const struct {
        const char *name, *member, *help;
        double unit;
    } series[] = {
        {"token_requests_total", "requests", "Requests by token and namespace", 1},
        {"token_hits_total", "hits", "Hits by token and namespace", 1},
        {"token_misses_total", "misses", "Misses by token and namespace", 1},
        {"token_cpu_seconds_total", "cpu_ms", "The CPU time of jobs by token and namespace", 0.001},
    };
    g_autoptr(json_t) rows = usage_to_json(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(series); i++) {
        describe(text, series[i].name, series[i].help);
        for (size_t j = 0; j < json_array_size(rows); j++) {
            const json_t *row = json_array_get(rows, j);
            g_string_append_printf(text, "irmill_%s{token=\"%s\",namespace=\"%s\"} %.15g\n", series[i].name,
                                   json_get_text(row, "token"), json_get_text(row, "namespace"),
                                   series[i].unit *
                                       json_number_value(json_object_get(row, series[i].member)));
        }
    }
}

static void append_labelled(GString *text) {
    describe(text, "jobs_total", "Jobs that gave a result");
    for (Status status = 0; status < STATUS_COUNT; status++)
        g_string_append_printf(text, "irmill_jobs_total{status=\"%s\"} %" G_GINT64_FORMAT "\n",
                               status_names[status], atomic_load(&tally()->finished[status]));
    describe(text, "http_requests_total", "Requests that were answered");
    for (unsigned status = 0; status < HTTP_STATUS_LIMIT; status++)
        if (replies[status])
            g_string_append_printf(text, "irmill_http_requests_total{code=\"%u\"} %" G_GINT64_FORMAT "\n",
                                   status, atomic_load(&replies[status]));
}

char *metrics_to_prometheus(const Service *service) {
    SchedulerStats scheduler = scheduler_stats(service->scheduler);
    CacheStats cache = cache_stats(service->cache);
    ReplyBudgetStats unread = reply_budget_stats(service->reply_budget);
    const struct {
        const char *name;
        int64_t value;
        const char *help;
    } series[] = {
        {"jobs_running", scheduler.running, "Jobs that are running"},
        {"jobs_queued", scheduler.queued, "Jobs that wait for their turn"},
        {"jobs_running_limit", service->settings->workers, "The most jobs that run at once"},
        {"jobs_queued_limit", service->settings->queue_size, "The most jobs that wait"},
        {"jobs_cancelled_total", tally()->cancelled, "Jobs whose clients all went away"},
        {"jobs_primed_total", worker_primed_jobs(), "Jobs that used a target machine of --prime"},
        {"requests_waiting", scheduler.waiters, "Requests that wait for a job"},
        {"requests_shared_total", scheduler.shared, "Requests that joined an equal request's job"},
        {"reply_bytes", unread.bytes, "Memory that is counted for replies that are not yet read"},
        {"reply_limit_bytes", service->settings->reply_budget, "The budget for that memory"},
        {"replies_refused_total", unread.refusals, "Replies that the budget had no room for"},
        {"cache_hits_total", tally()->hits, "Compile requests that the cache answered"},
        {"cache_misses_total", tally()->misses, "Compile requests that the cache could not answer"},
        {"cache_entries", cache.entries, "Results in the database"},
        {"cache_bytes", cache.bytes, "The compressed size of the results in the database"},
        {"cache_limit_bytes", service->settings->cache_size, "The most that the database keeps"},
        {"cache_hot_bytes", cache.hot_bytes, "Memory set aside for the results that were lately used"},
        {"cache_unwritten", cache.unwritten, "Results that wait to be written"},
        {"cache_evictions_total", cache.evictions, "Results that were removed to make room"},
        {"cache_damaged_total", cache.damaged, "Stored results that could not be read"},
        {"cache_write_failures_total", cache.write_failures, "Results that could not be stored"},
        {"database_writable", database_is_writable(service->database), "0 while writes to the database fail"},
        {"database_damaged", database_is_damaged(service->database),
         "1 once damage to the database has been met"},
        {"connections_evicted_total", evictions, "Idle connections that were closed to make room"},
        {"log_dropped_lines_total", log_dropped_lines(), "Lines that the log could not take"},
        {"uptime_seconds", uptime_s(service), "The time since the daemon started"},
    };
    GString *text = g_string_new(NULL);
    append_labelled(text);
    append_crashes(text);
    append_usage(text);
    append_histograms(text);
    for (size_t i = 0; i < G_N_ELEMENTS(series); i++) {
        describe(text, series[i].name, series[i].help);
        g_string_append_printf(text, "irmill_%s %" G_GINT64_FORMAT "\n", series[i].name, series[i].value);
    }
    return g_string_free(text, false);
}
