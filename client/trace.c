#include "client/trace.h"

#include "client/terminal.h"
#include "support/io.h"

static int open_text(const json_t *step, const char *member) {
    const json_t *text = json_object_get(step, member);
    g_autoptr(Blob) blob = blob_copy(json_string_value(text), json_string_length(text));
    return blob_open(blob);
}

/* What diff -u prints, less the two lines that name the files. NULL, with `error`, if diff cannot be run. */
static char *difference(const json_t *step, GError **error) {
    static const char *const command[] = {"diff", "--text", "-u", "/dev/fd/3", "/dev/fd/4", NULL};
    int texts[] = {open_text(step, "before"), open_text(step, "after")}, output = -1;
    bool started =
        g_spawn_async_with_pipes_and_fds(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, -1, -1, -1,
                                         texts, (int[]){3, 4}, 2, NULL, NULL, &output, NULL, error);
    g_autoptr(Blob) printed = started ? blob_read(output, G_MAXINT32) : NULL;
    io_close(&texts[0]);
    io_close(&texts[1]);
    io_close(&output);
    if (!printed)
        return NULL;
    const char *hunks = memmem(blob_bytes(printed), blob_size(printed), "\n@@", 3);
    return hunks ? g_strndup(hunks + 1, blob_size(printed) - (size_t)(hunks + 1 - blob_bytes(printed)))
                 : g_strdup("");
}

static void print_lines(FILE *stream, const char *diff) {
    for (const char *line = diff; *line;) {
        int length = (int)(strchrnul(line, '\n') - line);
        if (strchr("+-@", *line))
            terminal_print_styled(stream,
                                  *line == '+'   ? STYLE_CARET
                                  : *line == '-' ? STYLE_ERROR
                                                 : STYLE_NOTE,
                                  "%.*s", length, line);
        else
            terminal_write(stream, line, (size_t)length);
        fputc('\n', stream);
        line += length + (line[length] != '\0');
    }
}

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
    g_autofree char *diff = difference(step, &error);
    if (!diff)
        return problem_new(0, "usage", "--trace needs diff: %s",
                           error ? error->message : "its output is unreadable");
    print_heading(stream, number, step, "");
    print_lines(stream, diff);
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
