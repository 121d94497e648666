#include "support/shell.h"

#include <glib.h>
#include <stdbool.h>

char *shell_word(const char *word) {
    size_t plain = strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_=+,./:");
    return plain && !word[plain] ? g_strdup(word) : g_shell_quote(word);
}

char *shell_line(char *const *words) {
    GString *line = g_string_new(NULL);
    for (; *words; words++) {
        g_autofree char *word = shell_word(*words);
        g_string_append_printf(line, "%s%s", line->len ? " " : "", word);
    }
    return g_string_free(line, false);
}
