#include "schema/problem.h"

/* Messages quote what users sent, which may be as long as a whole request. */
enum { LONGEST_MESSAGE = 1000 };

static Problem *create(unsigned http_status, const char *code, const char *field, char *message) {
    if (strlen(message) > LONGEST_MESSAGE)
        memcpy(message + LONGEST_MESSAGE - 3, "...", sizeof "...");
    Problem *problem = g_new(Problem, 1);
    *problem = (Problem){.http_status = http_status,
                         .code = g_strdup(code),
                         .message = message,
                         .field = g_strndup(field, LONGEST_MESSAGE)};
    return problem;
}

Problem *problem_new(unsigned http_status, const char *code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return create(http_status, code, NULL, message);
}

Problem *problem_in_field(const char *code, const char *field, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return create(400, code, field, message);
}

Problem *problem_with_hint(Problem *problem, char *hint) {
    g_free(problem->hint);
    problem->hint = hint;
    return problem;
}

Problem *problem_copy(const Problem *problem) {
    Problem *copy = create(problem->http_status, problem->code, problem->field, g_strdup(problem->message));
    copy->missing = g_strdupv(problem->missing);
    copy->node = g_strdup(problem->node);
    return problem_with_hint(copy, g_strdup(problem->hint));
}

void problem_free(Problem *problem) {
    if (!problem)
        return;
    g_free(problem->code);
    g_free(problem->message);
    g_free(problem->field);
    g_free(problem->hint);
    g_strfreev(problem->missing);
    g_free(problem->node);
    g_free(problem);
}

json_t *problem_to_json(const Problem *problem) {
    json_t *error = json_object();
    json_set_text(error, "code", problem->code);
    json_set_text(error, "message", problem->message);
    json_set_text(error, "field", problem->field);
    json_set_text(error, "hint", problem->hint);
    if (problem->missing)
        json_object_set_new(error, "missing", json_of_texts(problem->missing));
    json_set_text(error, "node", problem->node);
    return json_pack("{so}", "error", error);
}

Problem *problem_from_json(const json_t *json, unsigned http_status) {
    const json_t *error = json_object_get(json, "error");
    const char *code = json_get_text(error, "code"), *message = json_get_text(error, "message");
    if (!code || !message)
        return NULL;
    Problem *problem = create(http_status, code, json_get_text(error, "field"), g_strdup(message));
    problem->missing = json_to_texts(json_object_get(error, "missing"));
    problem->node = g_strdup(json_get_text(error, "node"));
    return problem_with_hint(problem, g_strdup(json_get_text(error, "hint")));
}
