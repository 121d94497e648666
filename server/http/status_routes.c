/* What the daemon says about itself. */
#include "schema/version.h"
#include "server/common/embed.h"
#include "server/http/metrics.h"
#include "server/http/routes.h"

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
        {"requests_per_minute", owner->is_public ? settings->public_requests_per_minute : 0},
        {"queue_size", settings->queue_size},
        {"max_body_bytes", settings->max_body_size},
        {"max_json_bytes", settings->max_json_size},
        {"max_files", MOST_FILES},
        {"max_files_bytes", settings->max_files_size},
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

static json_t *caller_to_json(const Caller *caller) {
    return json_pack("{ss* ss ss sb}", "name", caller->has_token ? caller->owner.name : NULL, "role",
                     role_names[caller->role], "namespace", caller->space, "machine_code",
                     owner_may_run_machine_code(&caller->owner));
}

/* The bulk of /v1/info. Its readers share the workers' texts, so that it can be given however full the budget
 * is. */
static void append_toolchains(Rope *info, Toolchains *toolchains) {
    g_autoptr(json_t) after = json_pack("{s[]}", "broken_toolchains");
    const char *separator = "";
    rope_append_text(info, ",\"toolchains\":[");
    for (const char *const *name = toolchains_names(toolchains); *name; name++) {
        g_autoptr(Worker) worker = toolchains_describe(toolchains, *name);
        if (!worker) {
            json_array_append_new(json_object_get(after, "broken_toolchains"), json_text(*name));
            continue;
        }
        Blob *text = worker_description_text(worker);
        rope_append_text(info, separator);
        rope_append(info, text, 0, blob_size(text) - strlen("}"), CODING_PLAIN);
        rope_append_text(info, ",\"plugins\":");
        rope_append_text(info,
                         toolchains_has_worker(toolchains, *name, WORKER_FOR_PLUGINS) ? "true" : "false");
        rope_append_text(info, ",\"clang\":");
        rope_append_text(info,
                         toolchains_has_worker(toolchains, *name, WORKER_FOR_CLANG) ? "true}" : "false}");
        separator = ",";
    }
    rope_append_text(info, "]");
    rope_append_members(info, after);
}

static void send_info(Exchange *exchange) {
    const Caller *caller = exchange_caller(exchange);
    const Service *service = exchange_service(exchange);
    g_autoptr(json_t) before =
        json_pack("{ss sb so}", "node", service->settings->node, "tokens", service->settings->tokens != NULL,
                  "default_llvm", json_text(toolchains_names(service->toolchains)[0]));
    g_autoptr(json_t) after =
        json_pack("{so so}", "limits", limits_to_json(&caller->owner), "caller", caller_to_json(caller));
    Rope *info = rope_new(NULL);
    rope_append_text(info, "{\"version\":\"" IRMILL_VERSION "\"");
    rope_append_members(info, before);
    append_toolchains(info, service->toolchains);
    rope_append_members(info, after);
    rope_append_text(info, "}\n");
    exchange_reply_uncounted(exchange, 200, "application/json", info);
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
