/* /v1/links: the playground's share links. */
#include "server/http/json_body.h"
#include "server/http/routes.h"
#include "server/storage/links.h"

/* A link may name a toolchain or library that this server lacks today, but not a field that no request has.
 */
static Problem *check_link(const json_t *link) {
    const json_t *view = json_object_get(link, "view"), *bitcode = json_object_get(link, "bitcode");
    if (view && !json_is_object(view))
        return problem_in_field("invalid_value", "view", "view must be an object");
    if (json_is_string(json_object_get(link, "ir")) == json_is_string(bitcode))
        return problem_in_field("missing_input", "ir", "a link needs one of ir and bitcode, as a string");
    g_autoptr(Blob) decoded = json_is_string(bitcode) ? json_base64_decode(bitcode) : NULL;
    if (json_is_string(bitcode) && !decoded)
        return problem_in_field("invalid_value", "bitcode", "bitcode must be a string of base64");
    g_autoptr(json_t) fields = json_copy((json_t *)link);
    json_object_del(fields, "view");
    json_object_del(fields, "ir");
    json_object_del(fields, "bitcode");
    g_autoptr(Request) request = request_new();
    return request_set_from_json(request, fields);
}

static Problem *storage_failed(const GError *error) {
    return problem_new(503, "storage_failed", "the database failed: %s", error->message);
}

static Problem *no_such_link(const Exchange *exchange) {
    return problem_new(404, "unknown_link", "there is no link '%s'", exchange_parameter(exchange, "id"));
}

static Problem *save(const Exchange *exchange, char **id) {
    const Service *service = exchange_service(exchange);
    Problem *problem = NULL;
    g_autoptr(json_t) json = json_body_parse(exchange_body(exchange), &problem);
    if (problem || (problem = check_link(json)))
        return problem;
    char *text = json_to_text(json);
    g_autoptr(Blob) body = blob_take(text, strlen(text), NULL);
    NewLink link = {caller_name(exchange_caller(exchange)), service->settings->node, body,
                    service->settings->link_storage_size};
    g_autoptr(GError) error = NULL;
    if (!links_add(service->database, &link, id, &error))
        return storage_failed(error);
    return *id ? NULL
               : problem_with_hint(problem_new(507, "links_full", "this server has no room for more links"),
                                   g_strdup("its operator can raise --link-storage-size"));
}

static void create_link(Exchange *exchange) {
    g_autofree char *id = NULL;
    Problem *problem = save(exchange, &id);
    if (problem) {
        exchange_refuse(exchange, problem);
        return;
    }
    g_autofree char *url =
        g_strdup_printf("/nodes/%s/v1/links/%s", exchange_service(exchange)->settings->node, id);
    exchange_add_header(exchange, "Location", url);
    exchange_reply_json(exchange, 201, json_pack("{ss ss}", "id", id, "url", url));
}

void handle_create_link(Exchange *exchange) {
    unsigned wait =
        rate_limit_take(exchange_service(exchange)->link_rate, exchange_caller(exchange)->owner.name);
    if (wait)
        exchange_refuse_for(exchange, wait,
                            problem_new(429, "rate_limited", "too many links; try again in %u s", wait));
    else
        exchange_defer(exchange, create_link);
}

size_t link_body_limit(const Exchange *exchange) {
    return (size_t)exchange_limits(exchange)->max_link_size;
}

static void read_link(Exchange *exchange) {
    g_autoptr(Blob) body = NULL;
    g_autoptr(GError) error = NULL;
    if (!links_get(exchange_service(exchange)->database, exchange_parameter(exchange, "id"), &body, &error))
        exchange_refuse(exchange, storage_failed(error));
    else if (body)
        exchange_reply(exchange, 200, "application/json", body);
    else
        exchange_refuse(exchange, no_such_link(exchange));
}

void handle_get_link(Exchange *exchange) {
    exchange_defer(exchange, read_link);
}

static void delete_link(Exchange *exchange) {
    Database *database = exchange_service(exchange)->database;
    const Caller *caller = exchange_caller(exchange);
    const char *id = exchange_parameter(exchange, "id");
    bool found = false;
    g_autoptr(Blob) anothers = NULL;
    g_autoptr(GError) error = NULL;
    if (!links_delete(database, caller->role == ROLE_ADMIN ? NULL : caller_name(caller), id, &found,
                      &error) ||
        (!found && !links_get(database, id, &anothers, &error)))
        exchange_refuse(exchange, storage_failed(error));
    else if (found)
        exchange_reply(exchange, 204, NULL, NULL);
    else if (anothers)
        exchange_refuse(exchange, access_refusal(caller, "delete another's link"));
    else
        exchange_refuse(exchange, no_such_link(exchange));
}

void handle_delete_link(Exchange *exchange) {
    exchange_defer(exchange, delete_link);
}
