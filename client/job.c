#include "client/job.h"

#include "client/key_text.h"

/* Servers and proxies limit the request line, so fields that need more than LONGEST_PATH travel as JSON.
 * GRACE_MS is allowed on top of the job's own limit, for the queue and the transfers. */
enum { LONGEST_PATH = 6000, GRACE_MS = 10 * 60 * 1000 };

/* Below this, the upload costs less than a second round trip. */
enum { SMALLEST_ASKED_BY_DIGEST = 64 * 1024 };

static void append_parameter(GString *path, const char *name, const json_t *value) {
    g_autofree char *text = json_is_string(value) ? g_strdup(json_string_value(value)) : json_to_text(value);
    g_string_append_printf(path, "%c%s=", strchr(path->str, '?') ? '&' : '?', name);
    g_string_append_uri_escaped(path, text, NULL, false);
}

static char *path_with_query(const char *route, json_t *fields) {
    GString *path = g_string_new(route);
    const char *name;
    json_t *value;
    json_object_foreach (fields, name, value) {
        if (!json_is_array(value))
            append_parameter(path, name, value);
        for (size_t i = 0; i < json_array_size(value); i++)
            append_parameter(path, name, json_array_get(value, i));
    }
    return g_string_free(path, false);
}

static Blob *json_body(json_t *fields, const Blob *module) {
    if (module && g_utf8_validate_len(blob_bytes(module), blob_size(module), NULL))
        json_object_set_new(fields, "ir", json_stringn_nocheck(blob_bytes(module), blob_size(module)));
    else if (module)
        json_object_set_new(fields, "bitcode", json_base64(blob_bytes(module), blob_size(module)));
    char *text = json_to_text(fields);
    return blob_take(text, strlen(text), NULL);
}

/* Without `uploads`, the module's digest goes in its place. */
static Problem *post(Connection *connection, const char *route, const json_t *request, Blob *module,
                     bool uploads, json_t **reply, Blob **bare) {
    g_autoptr(json_t) fields = json_copy((json_t *)request);
    if (!uploads)
        json_object_set_new(fields, "input_sha256", json_string(blob_digest(module)->hex));
    g_autofree char *path = path_with_query(route, fields);
    bool raw = strlen(path) <= LONGEST_PATH;
    g_autoptr(Blob) body = !raw      ? json_body(fields, uploads ? module : NULL)
                           : uploads ? blob_ref(module)
                                     : blob_copy("", 0);
    Call call = {.path = raw ? path : route,
                 .body = body,
                 .content_type = raw ? "application/octet-stream" : "application/json",
                 .route = blob_digest(module),
                 .deadline_ms = json_integer_value(json_object_get(fields, "timeout_ms")) + GRACE_MS,
                 .bare = bare};
    return connection_call(connection, &call, reply);
}

Problem *job_post(Connection *connection, const char *route, json_t *fields, Blob *module, json_t **reply) {
    return post(connection, route, fields, module, true, reply, NULL);
}

Problem *job_explain_key(Connection *connection, const Request *request, Blob *module, json_t **explanation) {
    g_autoptr(json_t) fields = request_to_json(request);
    return post(connection, "/v1/keys", fields, module, false, explanation, NULL);
}

static Problem *compile(Connection *connection, const Request *request, Blob *module, json_t **reply,
                        Blob **bare) {
    g_autoptr(json_t) fields = request_to_json(request), explanation = NULL;
    if (g_strcmp0(g_getenv("IRMILL_EXPLAIN_KEY"), "1") == 0) {
        problem_free(job_explain_key(connection, request, module, &explanation));
        key_text_print(stderr, explanation);
    }
    if (blob_size(module) >= SMALLEST_ASKED_BY_DIGEST && request->cache == CACHE_USE &&
        !request->fresh_worker) {
        Problem *problem = post(connection, "/v1/compile", fields, module, false, reply, bare);
        if (!problem || strcmp(problem->code, "not_cached") != 0)
            return problem;
        problem_free(problem);
    }
    return post(connection, "/v1/compile", fields, module, true, reply, bare);
}

/* NULL unless the bytes match their digest. */
static Blob *verified_output(const json_t *output, Blob *bare) {
    const json_t *text = json_object_get(output, "text");
    g_autoptr(Blob) bytes = bare ? blob_ref(bare)
                            : json_is_string(text)
                                ? blob_copy(json_string_value(text), json_string_length(text))
                                : json_base64_decode(json_object_get(output, "base64"));
    bool matches = bytes && g_strcmp0(blob_digest(bytes)->hex, json_get_text(output, "sha256")) == 0;
    return matches ? g_steal_pointer(&bytes) : NULL;
}

static Problem *run(Connection *connection, const Request *request, Blob *module, bool in_full,
                    Result **result) {
    g_autoptr(json_t) reply = NULL;
    g_autoptr(Blob) bare = NULL;
    Problem *problem = compile(connection, request, module, &reply, in_full ? NULL : &bare);
    if (problem)
        return problem;
    Status status;
    if (!status_from_name(json_get_text(reply, "status"), &status))
        return problem_new(0, "no_answer", "the server's reply is not the result of a job");
    Blob *output = NULL;
    if (status == STATUS_OK) {
        output = request->emit == EMIT_NONE ? blob_copy("", 0)
                                            : verified_output(json_object_get(reply, "output"), bare);
        if (!output)
            return problem_new(0, "no_answer",
                               "the output was damaged on its way: it does not match its digest");
    }
    *result = result_new(status, request->emit);
    (*result)->output = output;
    json_object_update((*result)->details, reply);
    return NULL;
}

Problem *job_run(Connection *connection, const Request *request, Blob *module, Result **result) {
    return run(connection, request, module, false, result);
}

Problem *job_run_in_full(Connection *connection, const Request *request, Blob *module, Result **result) {
    return run(connection, request, module, true, result);
}
