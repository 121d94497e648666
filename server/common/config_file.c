#include "server/common/config_file.h"

#include "server/common/error.h"
#include "support/nearest.h"
#include "support/text_file.h"

/* Not GKeyFile: its errors quote the line, which is a secret if the tokens were named by mistake. */
static bool read_line(char *line, const char *const *known, GHashTable *values, GError **error) {
    if (!*line || *line == '#')
        return true;
    g_auto(GStrv) sides = g_strsplit(line, "=", 2);
    const char *name = text_file_trim(sides[0]);
    if (!sides[1] || strpbrk(name, " \t"))
        return fail(error, "a line must be NAME = VALUE");
    if (!g_strv_contains(known, name)) {
        g_autofree char *hint = nearest_hint_among(name, known);
        return fail(error, "there is no setting '%s'; %s", name, hint);
    }
    const char *value = text_file_trim(sides[1]);
    if (g_regex_match_simple("^[\"'\\p{Pi}\\p{Pf}]|(^|" TEXT_FILE_BLANK ")#", value, 0, 0))
        return fail(error, "the value of %s must have no quotes, and a comment needs a line of its own",
                    name);
    return g_hash_table_insert(values, g_strdup(name), g_strdup(value)) ||
           fail(error, "%s is set twice", name);
}

GHashTable *config_file_read(const char *path, const char *const *known, GError **error) {
    g_autofree char *text = text_file_read(path, error);
    if (!text)
        return NULL;
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (unsigned i = 0; lines[i]; i++)
        if (!read_line(lines[i], known, values, error)) {
            g_prefix_error(error, "%s:%u: ", path, i + 1);
            return NULL;
        }
    return g_steal_pointer(&values);
}
