#include "client/dropin/response_files.h"

#include "support/text.h"

#include <errno.h>

enum { MOST_FILES = 256 };

static void end_word(GStrvBuilder *words, GString *word) {
    if (word->len)
        g_strv_builder_add(words, word->str);
    g_string_truncate(word, 0);
}

GStrv response_file_split(const char *text, size_t size) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GString) word = g_string_new(NULL);
    char quote = 0;
    for (size_t i = text_mark_size(text, size); i < size; i++) {
        char c = text[i];
        if (c == '\\' && i + 1 < size)
            g_string_append_c(word, text[++i]);
        else if (quote && c == quote)
            quote = 0;
        else if (!quote && (c == '"' || c == '\''))
            quote = c;
        else if (!quote && g_ascii_isspace(c) && c != '\f')
            end_word(words, word);
        else
            g_string_append_c(word, c);
    }
    end_word(words, word);
    return g_strv_builder_end(words);
}

/* The count of files also bounds the depth, and so ends a file that names itself. */
static Problem *expand(char *const *arguments, size_t largest, GStrvBuilder *expanded, int *files_left) {
    for (; *arguments; arguments++) {
        const char *path = *arguments + 1;
        g_autoptr(Blob) file = **arguments == '@' ? blob_read_file(path, largest) : NULL;
        if (!file && **arguments == '@' && errno != ENOENT)
            return problem_new(0, "unreadable", "cannot read the response file '%s': %s", path,
                               g_strerror(errno));
        if (!file) {
            g_strv_builder_add(expanded, *arguments);
            continue;
        }
        if (--*files_left < 0)
            return problem_new(0, "usage", "'%s' names itself, or there are more than %d response files",
                               path, MOST_FILES);
        if (memchr(blob_bytes(file), 0, blob_size(file)))
            return problem_new(0, "unreadable", "the response file '%s' is not UTF-8 text", path);
        g_auto(GStrv) words = response_file_split(blob_bytes(file), blob_size(file));
        Problem *problem = expand(words, largest, expanded, files_left);
        if (problem)
            return problem;
    }
    return NULL;
}

Problem *response_files_expand(char *const *arguments, size_t largest, GStrv *expanded) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    Problem *problem = expand(arguments, largest, builder, &(int){MOST_FILES});
    *expanded = g_strv_builder_end(builder);
    return problem;
}
