/* /v1/results/KEY: stored results. */
#include "server/http/entry_reply.h"
#include "server/http/routes.h"
#include "server/storage/traces.h"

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
    g_autoptr(Entry) entry =
        read_database ? cache_peek(cache, &id) : cache_get(cache, &id, exchange_claim(exchange));
    if (entry)
        reply(exchange, entry, true);
    else if (read_database)
        exchange_defer_lookup(exchange, read_database);
    else if (!exchange_refuse_if_past_budget(exchange))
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

static void reply_with_artifact(Exchange *exchange, Entry *entry, G_GNUC_UNUSED bool cached) {
    const char *wanted = exchange_parameter(exchange, "sha256");
    FOR_EACH_FILE (artifact, &entry->result->artifacts) {
        if (g_ascii_strcasecmp(artifact->digest.hex, wanted) != 0)
            continue;
        if (entry->size <= LARGEST_FREE_REPLY || exchange_hold_entry(exchange, entry))
            exchange_reply(exchange, 200, "application/octet-stream", artifact->bytes);
        return;
    }
    exchange_refuse(exchange,
                    problem_new(404, "not_found", "the result has no artifact with the SHA-256 %s", wanted));
}

static void read_artifact(Exchange *exchange) {
    answer(exchange, reply_with_artifact, NULL);
}

void handle_get_artifact(Exchange *exchange) {
    answer(exchange, reply_with_artifact, read_artifact);
}

static void read_trace_step(Exchange *exchange) {
    EntryId id;
    guint64 number = 0;
    if (!read_id(exchange, &id))
        return;
    if (!g_ascii_string_to_unsigned(exchange_parameter(exchange, "step"), 10, 0, G_MAXUINT32, &number,
                                    NULL)) {
        exchange_refuse(exchange, problem_in_field("invalid_value", "step", "a step is a number from 0"));
        return;
    }
    EntryId trace_id = trace_id_of(&id);
    Claim *claim = exchange_claim(exchange);
    g_autoptr(Entry) trace = cache_get(exchange_service(exchange)->cache, &trace_id, claim);
    Rope *step = trace ? trace_read_step(trace->result->output, number, claim) : NULL;
    if (!step && exchange_refuse_if_past_budget(exchange))
        return;
    if (step)
        exchange_reply_rope(exchange, 200, "application/json", step);
    else if (trace)
        exchange_refuse(exchange,
                        problem_new(404, "not_found", "the trace has no step %u", (unsigned)number));
    else
        exchange_refuse(exchange,
                        problem_with_hint(
                            problem_new(404, "not_cached", "no trace is stored under the key %s", id.key.hex),
                            g_strdup("compile again with trace")));
}

void handle_get_trace_step(Exchange *exchange) {
    exchange_defer(exchange, read_trace_step);
}

static void delete_result(Exchange *exchange) {
    EntryId id;
    if (!read_id(exchange, &id))
        return;
    Cache *cache = exchange_service(exchange)->cache;
    EntryId trace = trace_id_of(&id);
    bool found = false, found_trace = false;
    g_autoptr(GError) error = NULL;
    if (!cache_delete(cache, &id, &found, &error) || !cache_delete(cache, &trace, &found_trace, &error))
        exchange_refuse(exchange,
                        problem_new(503, "storage_failed", "cannot delete the result: %s", error->message));
    else if (found || found_trace)
        exchange_reply(exchange, 204, NULL, NULL);
    else
        exchange_refuse(exchange, not_stored(&id));
}

void handle_delete_result(Exchange *exchange) {
    exchange_defer_deletion(exchange, delete_result);
}
