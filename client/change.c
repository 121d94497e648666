#include "client/change.h"

#include "client/terminal.h"
#include "support/io.h"

static int open_text(const json_t *change, const char *member) {
    const json_t *text = json_object_get(change, member);
    g_autoptr(Blob) blob = blob_copy(json_string_value(text), json_string_length(text));
    return blob_open(blob);
}

char *change_diff(const json_t *change, GError **error) {
    static const char *const command[] = {"diff", "--text", "-u", "/dev/fd/3", "/dev/fd/4", NULL};
    int texts[] = {open_text(change, "before"), open_text(change, "after")}, output = -1;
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

void change_print_diff(FILE *stream, const char *diff) {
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
