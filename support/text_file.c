#include "support/text_file.h"

#include "support/blob.h"

#include <errno.h>
#include <string.h>

enum { LARGEST_TEXT_FILE = 16 << 20 };

/* A byte order mark and a space of no width are of the kind "format". */
static gboolean is_blank(const char *character) {
    gunichar code = g_utf8_get_char(character);
    return g_unichar_isspace(code) || g_unichar_type(code) == G_UNICODE_FORMAT;
}

char *text_file_trim(char *text) {
    const char *start = text, *end = text + strlen(text);
    while (*start && is_blank(start))
        start = g_utf8_next_char(start);
    while (end > start && is_blank(g_utf8_prev_char(end)))
        end = g_utf8_prev_char(end);
    memmove(text, start, (size_t)(end - start));
    text[end - start] = '\0';
    return text;
}

char *text_file_read(const char *path, GError **error) {
    g_autoptr(Blob) file = blob_read_file(path, LARGEST_TEXT_FILE);
    if (!file || !g_utf8_validate_len(blob_bytes(file), blob_size(file), NULL)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot read %s: %s", path,
                    file ? "it is not text in UTF-8" : g_strerror(errno));
        return NULL;
    }
    g_autofree char *text = g_strndup(blob_bytes(file), blob_size(file));
    g_auto(GStrv) lines = g_regex_split_simple("\\R", text, 0, 0);
    for (char **line = lines; *line; line++)
        text_file_trim(*line);
    return g_strjoinv("\n", lines);
}
