/* /v1/results/KEY: stored results. */
#include "server/http/entry_reply.h"
#include "server/http/routes.h"

typedef void Replier(Exchange *exchange, Entry *entry, bool cached);

static Problem *not_stored(const EntryId *id) {
    return problem_new(404, "not_cached", "no result is stored under the key %s", id->key.hex);
}

/* False once it has refused the request. */
static bool read_id(Exchange *exchange, EntryId *id) {
    Digest key;
    if (!digest_parse(exchange_parameter(exchange, "key"), &key)) {
        exchange_refuse(exchange, problem_in_field("invalid_value", "key", "a key is 64 hex digits"));
        return false;
    }
    *id = entry_id(exchange_namespace(exchange), &key);
    return true;
}

/* With `read_database`, it looks only in memory, and defers to that step for the rest. */
static void answer(Exchange *exchange, Replier *reply, Handler *read_database) {
    EntryId id;
    if (!read_id(exchange, &id))
        return;
    Cache *cache = exchange_service(exchange)->cache;
    g_autoptr(Entry) entry = read_database ? cache_peek(cache, &id) : cache_get(cache, &id);
    if (entry)
        reply(exchange, entry, true);
    else if (read_database)
        exchange_defer(exchange, read_database);
    else
        exchange_refuse(exchange, not_stored(&id));
}

static void read_result(Exchange *exchange) {
    answer(exchange, reply_with_entry, NULL);
}

void handle_get_result(Exchange *exchange) {
    answer(exchange, reply_with_entry, read_result);
}

static void read_output(Exchange *exchange) {
    answer(exchange, reply_with_output, NULL);
}

void handle_get_output(Exchange *exchange) {
    answer(exchange, reply_with_output, read_output);
}

static void delete_result(Exchange *exchange) {
    EntryId id;
    if (!read_id(exchange, &id))
        return;
    bool found = false;
    g_autoptr(GError) error = NULL;
    if (!cache_delete(exchange_service(exchange)->cache, &id, &found, &error))
        exchange_refuse(exchange,
                        problem_new(503, "storage_failed", "cannot delete the result: %s", error->message));
    else if (found)
        exchange_reply(exchange, 204, NULL, NULL);
    else
        exchange_refuse(exchange, not_stored(&id));
}

void handle_delete_result(Exchange *exchange) {
    exchange_defer(exchange, delete_result);
}
