#include "client/nodes.h"

#include "client/terminal.h"

static Problem *ask_node(Connection *connection, const char *route, NodeQuestion *ask, const json_t *node,
                         Survey *survey) {
    const char *name = json_get_text(node, "name");
    if (!name)
        return problem_new(0, "no_answer", "the server's reply is not a list of nodes");
    g_autofree char *escaped = g_uri_escape_string(name, NULL, false);
    g_autofree char *path = g_strconcat("/nodes/", escaped, route, NULL);
    g_autoptr(json_t) answer = NULL;
    bool is_down = g_strcmp0(json_get_text(node, "state"), "down") == 0;
    g_autoptr(Problem) problem = is_down ? NULL : ask(connection, path, &answer);
    if (problem && !problem_is_no_answer(problem))
        return g_steal_pointer(&problem);
    if (is_down || problem)
        json_array_append_new(survey->unreachable, json_string(name));
    else
        json_array_append(survey->answers, answer);
    return NULL;
}

Problem *nodes_survey(Connection *connection, const char *route, NodeQuestion *ask, Survey *survey) {
    *survey = (Survey){json_array(), json_array()};
    g_autoptr(json_t) reply = NULL;
    Problem *problem = connection_get(connection, "/v1/nodes", &reply);
    const json_t *nodes = json_object_get(reply, "nodes");
    for (size_t i = 0; !problem && i < json_array_size(nodes); i++)
        problem = ask_node(connection, route, ask, json_array_get(nodes, i), survey);
    if (!problem && !json_array_size(survey->answers))
        return problem_new(0, "no_answer", "none of the server's nodes answered");
    return problem;
}

void survey_add_gaps(const Survey *survey, json_t *object) {
    if (json_array_size(survey->unreachable))
        json_object_set(object, "unreachable", survey->unreachable);
}

void survey_print_gaps(const Survey *survey) {
    size_t count = json_array_size(survey->unreachable);
    if (!count)
        return;
    terminal_print_styled(stdout, STYLE_BOLD, "\nUnreachable, and so left out:");
    for (size_t i = 0; i < count; i++)
        terminal_print(stdout, "%s node %s", i ? "," : "",
                       json_string_value(json_array_get(survey->unreachable, i)));
    putchar('\n');
}

void survey_clear(Survey *survey) {
    json_decref(survey->answers);
    json_decref(survey->unreachable);
}
