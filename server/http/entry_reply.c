#include "server/http/entry_reply.h"

#include "server/compile/other_versions.h"

static char *url_of(const Exchange *exchange, const Entry *entry) {
    return g_strconcat("/nodes/", exchange_service(exchange)->settings->node, "/v1/results/",
                       entry->id.key.hex, NULL);
}

/* The start of a result's JSON, which is all that differs between a hit and a miss. */
static char *start_json(const Entry *entry, bool cached) {
    return g_strdup_printf("{\"status\":\"%s\",\"cached\":%s", status_names[entry->result->status],
                           cached ? "true" : "false");
}

static void append_output(Rope *json, const Result *result, bool with_bytes) {
    size_t size = blob_size(result->output);
    g_autofree char *front =
        g_strdup_printf(",\"output\":{\"kind\":\"%s\",\"size\":%zu,\"sha256\":\"%s", emit_names[result->kind],
                        size, blob_digest(result->output)->hex);
    rope_append_text(json, front);
    if (with_bytes) {
        bool is_text =
            emit_is_text(result->kind) && g_utf8_validate_len(blob_bytes(result->output), size, NULL);
        rope_append_text(json, is_text ? "\",\"text\":\"" : "\",\"base64\":\"");
        rope_append(json, result->output, 0, size, is_text ? CODING_ESCAPED : CODING_BASE64);
    }
    rope_append_text(json, "\"}");
}

/* Their bytes come along, as the output's do, since the cache may not hold the result. */
static void append_artifacts(Rope *json, const FileSet *artifacts, const char *result_url) {
    FOR_EACH_FILE (artifact, artifacts) {
        size_t size = blob_size(artifact->bytes);
        g_autoptr(json_t) members = json_pack(
            "{ss sI ss so}", "name", artifact->name, "size", (json_int_t)size, "sha256", artifact->digest.hex,
            "url", json_sprintf("%s/artifacts/%s", result_url, artifact->digest.hex));
        g_autofree char *object = json_to_text(members);
        object[strlen(object) - strlen("}")] = '\0';
        g_autofree char *front = g_strconcat(artifact == artifacts->items ? ",\"artifacts\":[" : "\"},",
                                             object, ",\"base64\":\"", NULL);
        rope_append_text(json, front);
        rope_append(json, artifact->bytes, 0, size, CODING_BASE64);
    }
    if (artifacts->count)
        rope_append_text(json, "\"}]");
}

static Rope *encode_hit(const Exchange *exchange, const Entry *entry, bool with_output) {
    static const char *const own_members[] = {"status", "cached",       "key",    "url",
                                              "llvm",   "llvm_version", "output", "artifacts"};
    const Result *result = entry->result;
    g_autofree char *start = start_json(entry, true), *url = url_of(exchange, entry);
    g_autoptr(json_t) names =
        json_pack("{ss ss so so}", "key", entry->id.key.hex, "url", url, "llvm", json_text(entry->llvm),
                  "llvm_version", json_text(entry->llvm_version));
    g_autoptr(json_t) details = json_copy(result->details);
    for (size_t i = 0; i < G_N_ELEMENTS(own_members); i++)
        json_object_del(details, own_members[i]);
    json_object_del(details, TOOLCHAINS_OF_HINT);
    Rope *json = rope_new(NULL);
    rope_append_text(json, start);
    rope_append_members(json, names);
    if (result->output)
        append_output(json, result, with_output);
    append_artifacts(json, &result->artifacts, url);
    rope_append_members(json, details);
    rope_append_text(json, "}\n");
    /* Escapes can make a text several times as long, which the entry's weight does not allow for. */
    if (MIN(entry->size, rope_size(json)) <= LARGEST_FREE_REPLY ||
        (entry->size <= LARGEST_ENCODED_ENTRY && entry->size + rope_size(json) <= entry->weight))
        rope_flatten(json);
    return json;
}

/* `opening` stands for the first brace. */
static Rope *with_other_start(const Entry *entry, const Rope *hit, const char *opening, bool cached) {
    g_autofree char *skipped = start_json(entry, true), *start = start_json(entry, cached);
    g_autofree char *front = g_strconcat(opening, start + strlen("{"), NULL);
    Rope *json = rope_new(NULL);
    rope_append_text(json, front);
    rope_append_rest(json, hit, strlen(skipped));
    return json;
}

Rope *entry_as_line(const Exchange *exchange, Entry *entry, bool cached, bool with_output,
                    const json_t *first) {
    g_autoptr(Rope) hit =
        with_output && entry->reply ? rope_ref(entry->reply) : encode_hit(exchange, entry, with_output);
    g_autofree char *opening = json_to_text(first);
    opening[strlen(opening) - strlen("}")] = ',';
    return with_other_start(entry, hit, opening, cached);
}

static void add_cache_headers(Exchange *exchange, const Entry *entry, bool cached) {
    exchange_add_header(exchange, "Irmill-Key", entry->id.key.hex);
    exchange_add_header(exchange, "Irmill-Cache", cached ? "hit" : "miss");
    Status status = entry->result->status;
    exchange_note(exchange, cached ? "hit" : status_is_failure(status) ? status_names[status] : "miss");
}

static void send_json(Exchange *exchange, Entry *entry, bool cached) {
    if (!entry->reply)
        entry_keep_reply(entry, encode_hit(exchange, entry, true));
    add_cache_headers(exchange, entry, cached);
    exchange_reply_rope(exchange, entry->result->status == STATUS_OK ? 200 : 422, "application/json",
                        cached ? rope_ref(entry->reply) : with_other_start(entry, entry->reply, "{", false));
}

static void send_kept_hit(Exchange *exchange) {
    send_json(exchange, exchange_state(exchange), true);
}

/* A miss is answered from a deferred exchange, so only a hit can hold up an HTTP thread. */
static void reply_with_json(Exchange *exchange, Entry *entry, bool cached) {
    if (entry->size > LARGEST_FREE_REPLY && !exchange_hold_entry(exchange, entry))
        return;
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
    /* An output from the database keeps the bytes of the artifacts alive. */
    if (blob_size(result->output) + file_set_size(&result->artifacts) > LARGEST_FREE_REPLY &&
        !exchange_hold_entry(exchange, entry))
        return;
    g_autofree char *url = url_of(exchange, entry);
    g_autofree char *count = g_strdup_printf("%zu", result_diagnostic_count(result));
    add_cache_headers(exchange, entry, cached);
    exchange_add_header(exchange, "Irmill-Diagnostics", count);
    g_autofree char *artifacts = g_strdup_printf("%zu", result->artifacts.count);
    if (result->artifacts.count)
        exchange_add_header(exchange, "Irmill-Artifacts", artifacts);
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
    return result->status == STATUS_OK && !result->artifacts.count;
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
