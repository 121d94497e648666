/* Who does what on this node: its jobs, and what each token has used. A caller sees its own namespace, and an
 * admin all. */
#include "server/compile/usage.h"
#include "server/http/routes.h"

enum { MOST_LISTED_JOBS = 10000, SERIAL_BASE = 16 };

/* NULL for all. */
static const char *visible_space(const Exchange *exchange) {
    return caller_has_role(exchange_caller(exchange), ROLE_ADMIN) ? NULL : exchange_namespace(exchange);
}

typedef struct {
    const char *node, *space;
    json_t *jobs;
    bool is_cut_short;
} Listing;

static bool list_job(const JobSight *job, void *data) {
    Listing *listing = data;
    const Work *work = job->work;
    if (listing->space && !g_str_equal(listing->space, work->space))
        return true;
    if ((listing->is_cut_short = json_array_size(listing->jobs) == MOST_LISTED_JOBS))
        return false;
    json_array_append_new(
        listing->jobs,
        json_pack("{so ss ss ss so ss sb sI}", "id",
                  json_sprintf("%s.%" G_GINT64_MODIFIER "x", listing->node, job->serial), "state",
                  job->is_running ? "running" : "queued", "owner", work->owner->name, "namespace",
                  work->space, "name", json_text(work->module), "action", work->action, "background",
                  job->is_background, "age_ms", (json_int_t)(job->age_us / G_TIME_SPAN_MILLISECOND)));
    return true;
}

static void list_jobs(Exchange *exchange) {
    const Service *service = exchange_service(exchange);
    Listing listing = {
        .node = service->settings->node, .space = visible_space(exchange), .jobs = json_array()};
    scheduler_visit_jobs(service->scheduler, list_job, &listing);
    exchange_reply_json(exchange, 200,
                        json_pack("{ss so sb}", "node", listing.node, "jobs", listing.jobs, "truncated",
                                  listing.is_cut_short));
}

void handle_list_jobs(Exchange *exchange) {
    exchange_defer(exchange, list_jobs);
}

static void cancel_job(Exchange *exchange) {
    const Service *service = exchange_service(exchange);
    const char *id = exchange_parameter(exchange, "id");
    g_autofree char *start = g_strconcat(service->settings->node, ".", NULL);
    guint64 serial = 0;
    if (g_str_has_prefix(id, start) &&
        g_ascii_string_to_unsigned(id + strlen(start), SERIAL_BASE, 0, G_MAXUINT64, &serial, NULL) &&
        scheduler_cancel(service->scheduler, serial))
        exchange_reply(exchange, 204, NULL, NULL);
    else
        exchange_refuse(exchange, problem_new(404, "unknown_job",
                                              "no job '%.100s' runs or waits; it may have ended", id));
}

void handle_cancel_job(Exchange *exchange) {
    exchange_defer(exchange, cancel_job);
}

void handle_usage(Exchange *exchange) {
    exchange_reply_json(exchange, 200,
                        json_pack("{ss so}", "node", exchange_service(exchange)->settings->node, "usage",
                                  usage_to_json(visible_space(exchange))));
}
