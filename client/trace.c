#include "client/trace.h"

#include "client/change.h"
#include "client/terminal.h"

static void print_heading(FILE *stream, size_t number, const json_t *listed, const char *remark) {
    const char *function = json_get_text(listed, "function");
    terminal_print_styled(stream, STYLE_BOLD, "=== step %zu: %s on %s%s (%.3f ms)%s", number,
                          json_get_text(listed, "pass"), function ? "@" : "",
                          function ? function : "the module",
                          json_number_value(json_object_get(listed, "time_ms")), remark);
    fputc('\n', stream);
}

static Problem *print_change(Connection *connection, const char *url, size_t number, FILE *stream) {
    g_autofree char *path = g_strdup_printf("%s/trace/%zu", url, number);
    g_autoptr(json_t) step = NULL;
    Problem *problem = connection_get(connection, path, &step);
    if (problem)
        return problem;
    g_autoptr(GError) error = NULL;
    g_autofree char *diff = change_diff(step, &error);
    if (!diff)
        return problem_new(0, "usage", "--trace needs diff: %s",
                           error ? error->message : "its output is unreadable");
    print_heading(stream, number, step, "");
    change_print_diff(stream, diff);
    return NULL;
}

Problem *trace_print(Connection *connection, const Result *result, FILE *stream) {
    const json_t *steps = json_object_get(result->details, "trace");
    const char *url = json_get_text(result->details, "url");
    size_t changes = 0;
    for (size_t number = 0; url && number < json_array_size(steps); number++) {
        const json_t *listed = json_array_get(steps, number);
        if (json_is_true(json_object_get(listed, "unfinished")))
            print_heading(stream, number, listed, " did not finish");
        if (!json_is_true(json_object_get(listed, "changed")))
            continue;
        Problem *problem = print_change(connection, url, number, stream);
        if (problem)
            return problem;
        changes++;
    }
    terminal_print(stream, "=== %zu of %zu steps changed something\n", changes, json_array_size(steps));
    return NULL;
}
