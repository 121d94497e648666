#include "client/uploads.h"

/* Below this, the upload costs less than a second round trip. */
enum { SMALLEST_ASKED_BY_DIGEST = 64 * 1024 };

bool uploads_can_wait(const Request *request, const Blob *module) {
    return blob_size(module) >= SMALLEST_ASKED_BY_DIGEST && request->cache == CACHE_USE &&
           !request->fresh_worker;
}

Blob *uploads_json_body(json_t *fields, const Blob *module) {
    if (module && g_utf8_validate_len(blob_bytes(module), blob_size(module), NULL))
        json_object_set_new(fields, "ir", json_stringn_nocheck(blob_bytes(module), blob_size(module)));
    else if (module)
        json_object_set_new(fields, "bitcode", json_base64(blob_bytes(module), blob_size(module)));
    char *text = json_to_text(fields);
    return blob_take(text, strlen(text), NULL);
}

static Problem *upload_file(Connection *connection, const Digest *route, const char *node, NamedFile *file) {
    g_autofree char *escaped = node ? g_uri_escape_string(node, NULL, false) : NULL;
    g_autofree char *path =
        g_strconcat("/v1/files/", file->digest.hex, node ? "?node=" : NULL, escaped, NULL);
    Call call = {.path = path,
                 .method = "PUT",
                 .body = file->bytes,
                 .content_type = "application/octet-stream",
                 .route = route,
                 .deadline_ms = GRACE_MS};
    Problem *problem = connection_call(connection, &call, NULL);
    if (problem && problem->http_status) {
        g_autofree char *reason = problem->message;
        problem->message = g_strdup_printf("cannot upload '%s': %s", file->name, reason);
    }
    return problem;
}

/* Threads that were all told of the same missing file send it once. One that is told again sends it anyway.
 */
static Problem *upload_once(Connection *connection, const Digest *route, const char *node, NamedFile *file) {
    static GMutex lock;
    static GCond ended;
    static GHashTable *uploads; /* by node and digest: whether it has ended */
    g_autofree char *key = g_strconcat(file->digest.hex, node, NULL);
    g_mutex_lock(&lock);
    uploads = uploads ? uploads : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool is_first = !g_hash_table_contains(uploads, key);
    if (is_first)
        g_hash_table_insert(uploads, g_strdup(key), NULL);
    while (!is_first && !g_hash_table_lookup(uploads, key))
        g_cond_wait(&ended, &lock);
    g_mutex_unlock(&lock);
    if (!is_first)
        return NULL;
    Problem *problem = upload_file(connection, route, node, file);
    g_mutex_lock(&lock);
    g_hash_table_insert(uploads, g_strdup(key), &ended);
    g_cond_broadcast(&ended);
    g_mutex_unlock(&lock);
    return problem;
}

Problem *uploads_send_missing(Connection *connection, const Digest *route, const FileSet *files,
                              Problem *refusal, int round) {
    if (round == MOST_UPLOAD_ROUNDS) {
        problem_free(refusal);
        return problem_with_hint(
            problem_new(0, "no_answer", "the server still lacks files after %d uploads of them", round),
            g_strdup("its cache may be too small to hold them all"));
    }
    g_autoptr(GHashTable) by_digest = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_FILE (file, files)
        if (file->bytes)
            g_hash_table_insert(by_digest, file->digest.hex, file);
    for (char **digest = refusal->missing; *digest; digest++)
        if (!g_hash_table_contains(by_digest, *digest))
            return refusal;
    Problem *problem = NULL;
    for (char **digest = refusal->missing; *digest && !problem; digest++) {
        void *file = NULL;
        if (g_hash_table_steal_extended(by_digest, *digest, NULL, &file))
            problem = (round ? upload_file : upload_once)(connection, route, refusal->node, file);
    }
    problem_free(refusal);
    return problem;
}

Problem *uploads_hint_at_flags(Problem *refusal) {
    if (!refusal->missing || !g_str_equal(refusal->code, "file_not_sent"))
        return refusal;
    GString *hint = g_string_new("add");
    for (char **name = refusal->missing; *name; name++) {
        g_autofree char *quoted = g_shell_quote(*name);
        g_string_append_printf(hint, " --file %s", quoted);
    }
    g_free(refusal->hint);
    refusal->hint = g_string_free(hint, false);
    return refusal;
}
