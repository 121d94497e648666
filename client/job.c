#include "client/job.h"

#include "client/key_text.h"
#include "client/uploads.h"

/* Servers and proxies limit the request line, so fields that need more travel as JSON. */
enum { LONGEST_PATH = 6000 };

static void append_parameter(GString *path, const char *name, const json_t *value) {
    g_autofree char *text = json_is_string(value) ? g_strdup(json_string_value(value)) : json_to_text(value);
    g_string_append_printf(path, "%c%s=", strchr(path->str, '?') ? '&' : '?', name);
    g_string_append_uri_escaped(path, text, NULL, false);
}

static void append_files(GString *path, json_t *files) {
    const char *name;
    json_t *content;
    json_object_foreach (files, name, content) {
        g_autoptr(json_t) value = json_sprintf("%s:%s", name, json_text_or_empty(content, "sha256"));
        append_parameter(path, "file", value);
    }
}

static char *path_with_query(const char *route, json_t *fields) {
    GString *path = g_string_new(route);
    const char *name;
    json_t *value;
    json_object_foreach (fields, name, value) {
        if (json_is_object(value))
            append_files(path, value);
        else if (!json_is_array(value))
            append_parameter(path, name, value);
        for (size_t i = 0; i < json_array_size(value); i++)
            append_parameter(path, name, json_array_get(value, i));
    }
    return g_string_free(path, false);
}

static Problem *call_with_files(Connection *connection, const Call *call, const FileSet *files,
                                json_t **reply) {
    for (int round = 0;; round++) {
        Problem *problem = connection_call(connection, call, reply);
        if (!problem)
            return NULL;
        if (!files || !problem->missing || !g_str_equal(problem->code, "missing_files"))
            return uploads_hint_at_flags(problem);
        problem = uploads_send_missing(connection, call->route, files, problem, round);
        if (problem)
            return problem;
    }
}

/* Without `uploads`, the module's digest goes in its place. */
static Problem *post(Connection *connection, const char *route, const json_t *request, const FileSet *files,
                     Blob *module, bool uploads, json_t **reply, Blob **bare) {
    g_autoptr(json_t) fields = json_copy((json_t *)request);
    if (!uploads)
        json_object_set_new(fields, "input_sha256", json_string(blob_digest(module)->hex));
    g_autofree char *path = path_with_query(route, fields);
    bool raw = strlen(path) <= LONGEST_PATH;
    g_autoptr(Blob) body = !raw      ? uploads_json_body(fields, uploads ? module : NULL)
                           : uploads ? blob_ref(module)
                                     : blob_copy("", 0);
    Call call = {.path = raw ? path : route,
                 .body = body,
                 .content_type = raw ? "application/octet-stream" : "application/json",
                 .route = blob_digest(module),
                 .deadline_ms = json_integer_value(json_object_get(fields, "timeout_ms")) + GRACE_MS,
                 .bare = bare};
    return call_with_files(connection, &call, files, reply);
}

Problem *job_post(Connection *connection, const char *route, json_t *fields, const FileSet *files,
                  Blob *module, json_t **reply) {
    return post(connection, route, fields, files, module, true, reply, NULL);
}

Problem *job_explain_key(Connection *connection, const Request *request, Blob *module, json_t **explanation) {
    g_autoptr(json_t) fields = request_to_json(request);
    return post(connection, "/v1/keys", fields, &request->files, module, false, explanation, NULL);
}

/* The server then takes the module from there. */
static bool is_among_files(const Request *request, Blob *module) {
    FOR_EACH_FILE (file, &request->files)
        if (g_str_equal(file->digest.hex, blob_digest(module)->hex))
            return true;
    return false;
}

static Problem *compile(Connection *connection, const Request *request, Blob *module, json_t **reply,
                        Blob **bare) {
    g_autoptr(json_t) fields = request_to_json(request), explanation = NULL;
    g_autofree char *route = g_strconcat("/v1/", action_names[request->action], NULL);
    if (g_strcmp0(g_getenv("IRMILL_EXPLAIN_KEY"), "1") == 0) {
        problem_free(job_explain_key(connection, request, module, &explanation));
        key_text_print(stderr, explanation);
    }
    if (uploads_can_wait(request, module) || is_among_files(request, module)) {
        Problem *problem = post(connection, route, fields, &request->files, module, false, reply, bare);
        if (!problem || strcmp(problem->code, "not_cached") != 0)
            return problem;
        problem_free(problem);
    }
    return post(connection, route, fields, &request->files, module, true, reply, bare);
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

static Problem *damaged(const char *what) {
    return problem_new(0, "no_answer", "%s was damaged on its way: it does not match its digest", what);
}

static Problem *take_artifacts(const json_t *list, FileSet *artifacts) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *artifact = json_array_get(list, i);
        g_autoptr(Blob) bytes = verified_output(artifact, NULL);
        if (!bytes)
            return damaged("an artifact");
        g_autoptr(Problem) fault = file_set_add(artifacts, json_text_or_empty(artifact, "name"), bytes, NULL);
        if (fault)
            return problem_new(0, "no_answer", "among the server's artifacts, %s", fault->message);
    }
    return NULL;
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
    g_autoptr(Result) made = result_new(status, request->emit);
    if (status == STATUS_OK) {
        made->output = request->emit == EMIT_NONE ? blob_copy("", 0)
                                                  : verified_output(json_object_get(reply, "output"), bare);
        if (!made->output)
            return damaged("the output");
    }
    problem = take_artifacts(json_object_get(reply, "artifacts"), &made->artifacts);
    if (problem)
        return problem;
    json_object_update(made->details, reply);
    *result = g_steal_pointer(&made);
    return NULL;
}

Problem *job_run(Connection *connection, const Request *request, Blob *module, Result **result) {
    return run(connection, request, module, false, result);
}

Problem *job_run_in_full(Connection *connection, const Request *request, Blob *module, Result **result) {
    return run(connection, request, module, true, result);
}
