#include "server/http/entry_reply.h"

static char *url_of(const Exchange *exchange, const Entry *entry) {
    return g_strconcat("/nodes/", exchange_service(exchange)->settings->node, "/v1/results/",
                       entry->id.key.hex, NULL);
}

static json_t *output_to_json(const Result *result) {
    const char *bytes = blob_bytes(result->output);
    size_t size = blob_size(result->output);
    bool is_text = emit_is_text(result->kind) && g_utf8_validate_len(bytes, size, NULL);
    return json_pack("{ss sI ss so}", "kind", emit_names[result->kind], "size", (json_int_t)size, "sha256",
                     blob_digest(result->output)->hex, is_text ? "text" : "base64",
                     is_text ? json_stringn_nocheck(bytes, size) : json_base64(bytes, size));
}

/* The start of a result's JSON, which is all that differs between a hit and a miss. */
static GString *start_json(const Entry *entry, bool cached) {
    GString *text = g_string_new(NULL);
    g_string_printf(text, "{\"status\":\"%s\",\"cached\":%s", status_names[entry->result->status],
                    cached ? "true" : "false");
    return text;
}

static Blob *take_text(GString *text) {
    size_t size = text->len;
    return blob_take(g_realloc(g_string_free(text, false), size), size, NULL);
}

static Blob *encode_hit(const Exchange *exchange, const Entry *entry) {
    const Result *result = entry->result;
    g_autofree char *url = url_of(exchange, entry);
    g_autoptr(json_t) rest = json_pack("{ss ss so so so*}", "key", entry->id.key.hex, "url", url, "llvm",
                                       json_text(entry->llvm), "llvm_version", json_text(entry->llvm_version),
                                       "output", result->output ? output_to_json(result) : NULL);
    json_object_update_missing(rest, result->details);
    json_object_del(rest, "status");
    json_object_del(rest, "cached");
    g_autofree char *members = json_to_text(rest);
    *members = ',';
    return take_text(g_string_append_c(g_string_append(start_json(entry, true), members), '\n'));
}

static Blob *hit_to_miss(const Entry *entry, const Blob *hit) {
    g_autoptr(GString) skipped = start_json(entry, true);
    return take_text(g_string_append_len(start_json(entry, false), blob_bytes(hit) + skipped->len,
                                         (gssize)(blob_size(hit) - skipped->len)));
}

static void add_cache_headers(Exchange *exchange, const Entry *entry, bool cached) {
    exchange_add_header(exchange, "Irmill-Key", entry->id.key.hex);
    exchange_add_header(exchange, "Irmill-Cache", cached ? "hit" : "miss");
    Status status = entry->result->status;
    exchange_note(exchange, cached ? "hit" : status_is_failure(status) ? status_names[status] : "miss");
}

static void send_json(Exchange *exchange, Entry *entry, bool cached) {
    if (!entry->reply)
        entry_keep_reply(entry, encode_hit(exchange, entry));
    g_autoptr(Blob) body = cached ? blob_ref(entry->reply) : hit_to_miss(entry, entry->reply);
    add_cache_headers(exchange, entry, cached);
    exchange_reply(exchange, entry->result->status == STATUS_OK ? 200 : 422, "application/json", body);
}

static void send_kept_hit(Exchange *exchange) {
    send_json(exchange, exchange_state(exchange), true);
}

/* A miss is answered from a deferred exchange, so only a hit can hold up an HTTP thread. */
static void reply_with_json(Exchange *exchange, Entry *entry, bool cached) {
    if (!cached || entry->reply || entry->weight <= MOST_UNDEFERRED_BYTES) {
        send_json(exchange, entry, cached);
        return;
    }
    exchange_set_state(exchange, entry_ref(entry), (GDestroyNotify)entry_unref);
    exchange_defer_lookup(exchange, send_kept_hit);
}

void reply_with_output(Exchange *exchange, Entry *entry, bool cached) {
    const Result *result = entry->result;
    if (result->status != STATUS_OK) {
        reply_with_json(exchange, entry, cached);
        return;
    }
    g_autofree char *url = url_of(exchange, entry);
    g_autofree char *count =
        g_strdup_printf("%zu", json_array_size(json_object_get(result->details, "diagnostics")));
    add_cache_headers(exchange, entry, cached);
    exchange_add_header(exchange, "Irmill-Diagnostics", count);
    exchange_add_header(exchange, "Content-Location", url);
    exchange_reply(exchange, 200, "application/octet-stream", result->output);
}

/* Whether the bare output leaves out nothing but the timings. */
static bool output_says_all(const Result *result) {
    const char *name;
    const json_t *value;
    json_object_foreach (result->details, name, value) {
        bool is_empty = (g_str_equal(name, "diagnostics") && !json_array_size(value)) ||
                        (g_str_equal(name, "reports") && !json_object_size(value));
        if (!is_empty && !g_str_equal(name, "timings_ms"))
            return false;
    }
    return result->status == STATUS_OK;
}

void reply_with_entry(Exchange *exchange, Entry *entry, bool cached) {
    bool takes_output = exchange_header_names_type(exchange, "Accept", "application/octet-stream");
    bool takes_both = takes_output && exchange_header_names_type(exchange, "Accept", "application/json");
    if (!takes_output || (takes_both && !output_says_all(entry->result))) {
        reply_with_json(exchange, entry, cached);
        return;
    }
    if (takes_both) {
        exchange_add_header(exchange, "Irmill-Sha256", blob_digest(entry->result->output)->hex);
        exchange_add_header(exchange, "Irmill-Llvm-Version", entry->llvm_version);
    }
    reply_with_output(exchange, entry, cached);
}
