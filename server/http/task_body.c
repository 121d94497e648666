#include "server/http/task_body.h"

#include "server/compile/steps.h"
#include "server/http/json_body.h"

typedef struct {
    Task *task;
    Digest digest; /* empty unless the request gave one */
    json_t *own;   /* may be NULL */
} Reading;

bool task_body_is_json(const Exchange *exchange) {
    return exchange_header_names_type(exchange, "Content-Type", "application/json");
}

static Problem *read_digest(Reading *reading, const char *text) {
    if (text && digest_parse(text, &reading->digest))
        return NULL;
    return problem_in_field("invalid_value", "input_sha256", "input_sha256 must be 64 hex digits");
}

static Problem *read_parameter(void *data, const char *name, const char *value) {
    Reading *reading = data;
    if (json_object_get(reading->own, name)) {
        json_object_set_new(reading->own, name, json_text(value ? value : ""));
        return NULL;
    }
    if (g_str_equal(name, "input_sha256"))
        return read_digest(reading, value);
    if (g_str_equal(name, "ir") || g_str_equal(name, "bitcode"))
        return problem_in_field("invalid_value", name,
                                "%s cannot be in the query: send the module as the body", name);
    return request_set_from_text(reading->task->request, name, value);
}

static bool is_list(const char *name) {
    const RequestField *field = request_field_named(g_str_equal(name, "file") ? "files" : name);
    return field && (field->type == FIELD_LIST || field->type == FIELD_FILES);
}

static Problem *read_raw(const Exchange *exchange, Reading *reading) {
    if (exchange_header_names_type(exchange, "Content-Type", "multipart/form-data"))
        return problem_with_hint(problem_new(415, "unsupported_encoding", "the body is a form, not a module"),
                                 g_strdup("with curl, use --data-binary @FILE instead of -F"));
    Problem *problem = exchange_visit_query_with_lists(exchange, is_list, read_parameter, reading);
    Blob *body = exchange_body(exchange);
    if (!*reading->digest.hex)
        reading->task->module = blob_ref(body);
    else if (!problem && blob_size(body))
        problem = problem_in_field("conflicting_input", "input_sha256",
                                   "give a body or input_sha256, but not both");
    return problem;
}

static Problem *refuse_parameter(G_GNUC_UNUSED void *data, const char *name,
                                 G_GNUC_UNUSED const char *value) {
    return problem_in_field("unexpected_query", name,
                            "a JSON request has all its fields in the body, but '%s' is in the query", name);
}

static Problem *read_input(Reading *reading, const char *field, const json_t *value) {
    if (reading->task->module || *reading->digest.hex)
        return problem_in_field("conflicting_input", field, "give only one of ir, bitcode and input_sha256");
    if (g_str_equal(field, "input_sha256"))
        return read_digest(reading, json_string_value(value));
    bool is_bitcode = g_str_equal(field, "bitcode");
    if (json_is_string(value))
        reading->task->module = is_bitcode ? json_base64_decode(value)
                                           : blob_copy(json_string_value(value), json_string_length(value));
    if (reading->task->module)
        return NULL;
    return problem_in_field("invalid_value", field, "%s must be a string%s", field,
                            is_bitcode ? " of base64" : "");
}

static Problem *read_json(const Exchange *exchange, Reading *reading) {
    static const char *const inputs[] = {"ir", "bitcode", "input_sha256"};
    Problem *problem = exchange_visit_query(exchange, refuse_parameter, NULL);
    g_autoptr(json_t) json = problem ? NULL : json_body_parse(exchange_body(exchange), &problem);
    for (size_t i = 0; i < G_N_ELEMENTS(inputs) && !problem; i++) {
        const json_t *value = json_object_get(json, inputs[i]);
        if (value && !json_is_null(value))
            problem = read_input(reading, inputs[i], value);
        json_object_del(json, inputs[i]);
    }
    json_object_update_existing(reading->own, json);
    for (void *member = json_object_iter(reading->own); member;
         member = json_object_iter_next(reading->own, member))
        json_object_del(json, json_object_iter_key(member));
    if (!problem)
        problem = request_set_from_json(reading->task->request, json);
    return problem;
}

static Problem *read_either(const Exchange *exchange, Reading *reading) {
    reading->task->request = request_new();
    return task_body_is_json(exchange) ? read_json(exchange, reading) : read_raw(exchange, reading);
}

Problem *task_body_parse(const Exchange *exchange, Task *task, json_t *own) {
    return read_either(exchange, &(Reading){.task = task, .own = own});
}

Problem *task_body_complete(const Exchange *exchange, Task *task, const Digest *input) {
    const Caller *caller = exchange_caller(exchange);
    task->owner = caller->owner;
    if (task->request->fresh_worker && !caller_has_role(caller, ROLE_COMPILE))
        return access_refusal(caller, "start a fresh worker");
    Problem *problem = compile_settle(&exchange_service(exchange)->compiler, task,
                                      exchange_is_deferred(exchange) ? MAY_WAIT : WITHOUT_WAITING);
    if (task->worker)
        compile_key(task, exchange_namespace(exchange), input);
    return problem;
}

static Problem *settle_action(Request *request, Action action) {
    if (action != ACTION_COMPILE && request->action != ACTION_COMPILE && request->action != action)
        return problem_in_field("invalid_value", "action", "action is %s, but the route is /v1/%s",
                                action_names[request->action], action_names[action]);
    if (action != ACTION_COMPILE)
        request->action = action;
    return NULL;
}

Problem *task_body_parse_with_input(const Exchange *exchange, Task *task, json_t *own, Digest *input) {
    Reading reading = {.task = task, .own = own};
    Problem *problem = read_either(exchange, &reading);
    if (!problem && !task->module && !*reading.digest.hex)
        problem =
            problem_in_field("missing_input", "ir", "the request needs one of ir, bitcode and input_sha256");
    *input = task->module ? *blob_digest(task->module) : reading.digest;
    return problem;
}

Problem *task_body_read(const Exchange *exchange, Action action, Task *task, Digest *input) {
    Problem *problem = task_body_parse_with_input(exchange, task, NULL, input);
    problem = problem ? problem : settle_action(task->request, action);
    return problem ? problem : task_body_complete(exchange, task, input);
}
