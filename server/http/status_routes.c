/* What the daemon says about itself. */
#include "schema/version.h"
#include "server/embed.h"
#include "server/http/routes.h"
#include "server/metrics.h"

EMBED_TEXT(openapi_text, "schema/openapi.json");

static json_t *limits_to_json(const Owner *owner) {
    const Settings *settings = owner->limits;
    const struct {
        const char *name;
        int64_t value;
    } limits[] = {
        {"workers", settings->workers},
        {"jobs_at_once", MIN(owner->jobs, settings->workers)},
        {"max_reductions", MIN(owner->jobs, settings->max_reductions)},
        {"queue_size", settings->queue_size},
        {"max_body_bytes", settings->max_body_size},
        {"max_json_bytes", settings->max_json_size},
        {"max_output_bytes", settings->max_output_size},
        {"max_link_bytes", settings->max_link_size},
        {"cache_bytes", settings->cache_size},
        {"default_timeout_ms", settings->default_timeout_ms},
        {"max_timeout_ms", settings->max_timeout_ms},
        {"default_memory_mb", settings->default_memory_mb},
        {"max_memory_mb", settings->max_memory_mb},
    };
    json_t *json = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
        json_object_set_new(json, limits[i].name, json_integer(limits[i].value));
    return json;
}

/* A toolchain whose replacement does not start is left out. */
static json_t *toolchains_to_json(Toolchains *toolchains) {
    json_t *list = json_array();
    for (const char *const *name = toolchains_names(toolchains); *name; name++) {
        g_autoptr(Problem) problem = NULL;
        g_autoptr(Worker) worker = toolchains_acquire(toolchains, *name, &problem);
        if (worker)
            json_array_append(list, worker_description(worker));
    }
    return list;
}

static json_t *caller_to_json(const Caller *caller) {
    return json_pack("{ss* ss ss}", "name", caller->has_token ? caller->owner.name : NULL, "role",
                     role_names[caller->role], "namespace", caller->space);
}

static void send_info(Exchange *exchange) {
    const Caller *caller = exchange_caller(exchange);
    const Service *service = exchange_service(exchange);
    exchange_reply_json(exchange, 200,
                        json_pack("{ss ss so so so so}", "version", IRMILL_VERSION, "node",
                                  service->settings->node, "default_llvm",
                                  json_text(toolchains_names(service->toolchains)[0]), "toolchains",
                                  toolchains_to_json(service->toolchains), "limits",
                                  limits_to_json(&caller->owner), "caller", caller_to_json(caller)));
}

void handle_info(Exchange *exchange) {
    exchange_defer(exchange, send_info);
}

void handle_stats(Exchange *exchange) {
    exchange_reply_json(exchange, 200, metrics_to_json(exchange_service(exchange)));
}

void handle_nodes(Exchange *exchange) {
    const Service *service = exchange_service(exchange);
    exchange_reply_json(exchange, 200,
                        json_pack("{s[{ss ss}]}", "nodes", "name", service->settings->node, "state",
                                  service->draining ? "draining" : "up"));
}

void handle_health(Exchange *exchange) {
    if (exchange_service(exchange)->draining)
        exchange_refuse(exchange, problem_shutting_down());
    else
        exchange_reply_json(exchange, 200, json_pack("{ss}", "status", "ok"));
}

void handle_metrics(Exchange *exchange) {
    exchange_reply_text(exchange, 200, "text/plain; version=0.0.4; charset=utf-8",
                        metrics_to_prometheus(exchange_service(exchange)));
}

void handle_openapi(Exchange *exchange) {
    exchange_reply_text(exchange, 200, "application/json", g_strdup(openapi_text));
}
