/* /v1/files/SHA256: files by their content. */
#include "server/http/routes.h"
#include "server/storage/files.h"

/* A cluster's front sends the request to the node that this names. */
static Problem *check_parameter(void *node, const char *name, const char *value) {
    if (!g_str_equal(name, "node"))
        return problem_in_field("unknown_field", name, "there is no parameter '%s', only node", name);
    return route_check_node(node, value ? value : "");
}

/* False once it has refused the request. */
static bool read_digest(Exchange *exchange, Digest *digest) {
    Problem *problem =
        digest_parse(exchange_parameter(exchange, "sha256"), digest)
            ? exchange_visit_query(exchange, check_parameter, exchange_service(exchange)->settings->node)
            : problem_in_field("invalid_value", "sha256", "a file's SHA-256 is 64 hex digits");
    if (problem)
        exchange_refuse(exchange, problem);
    return !problem;
}

static Problem *not_stored(const Digest *digest) {
    return problem_new(404, "not_cached", "no file is stored with the SHA-256 %s", digest->hex);
}

void handle_put_file(Exchange *exchange) {
    Digest digest;
    if (!read_digest(exchange, &digest))
        return;
    const Service *service = exchange_service(exchange);
    Blob *body = exchange_body(exchange);
    Problem *problem = g_str_equal(blob_digest(body)->hex, digest.hex)
                           ? files_put(service->cache, exchange_namespace(exchange), body)
                           : problem_in_field("wrong_digest", "sha256", "the body has the SHA-256 %s, not %s",
                                              blob_digest(body)->hex, digest.hex);
    if (problem)
        exchange_refuse(exchange, problem);
    else
        exchange_reply_json(
            exchange, 201,
            json_pack("{sI ss so}", "size", (json_int_t)blob_size(body), "sha256", digest.hex, "url",
                      json_sprintf("/nodes/%s/v1/files/%s", service->settings->node, digest.hex)));
}

size_t file_body_limit(const Exchange *exchange) {
    const Settings *limits = exchange_limits(exchange);
    return (size_t)MIN(limits->max_body_size, limits->max_files_size);
}

static void send_file(Exchange *exchange) {
    Digest digest;
    if (!read_digest(exchange, &digest))
        return;
    EntryId id = file_id_of(exchange_namespace(exchange), &digest);
    g_autoptr(Entry) file = cache_get(exchange_service(exchange)->cache, &id, exchange_claim(exchange));
    if (file && (file->size <= LARGEST_FREE_REPLY || exchange_hold_entry(exchange, file)))
        exchange_reply(exchange, 200, "application/octet-stream", file->result->output);
    else if (!file && !exchange_refuse_if_past_budget(exchange))
        exchange_refuse(exchange, not_stored(&digest));
}

void handle_get_file(Exchange *exchange) {
    exchange_defer_lookup(exchange, send_file);
}

static void delete_file(Exchange *exchange) {
    Digest digest;
    if (!read_digest(exchange, &digest))
        return;
    EntryId id = file_id_of(exchange_namespace(exchange), &digest);
    bool found = false;
    g_autoptr(GError) error = NULL;
    if (!cache_delete(exchange_service(exchange)->cache, &id, &found, &error))
        exchange_refuse(exchange,
                        problem_new(503, "storage_failed", "cannot delete the file: %s", error->message));
    else if (found)
        exchange_reply(exchange, 204, NULL, NULL);
    else
        exchange_refuse(exchange, not_stored(&digest));
}

void handle_delete_file(Exchange *exchange) {
    exchange_defer_deletion(exchange, delete_file);
}
