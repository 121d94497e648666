#include "server/triage/definitions.h"

#include "support/text.h"

static bool starts_with(const char *text, const char *end, const char *prefix) {
    return (size_t)(end - text) >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

/* The name of the function or variable that the line starts, with its @; else NULL. */
static char *symbol_of(const char *line, size_t length, bool *is_defined) {
    const char *end = line + length, *name = memchr(line, '@', length);
    bool is_variable = name == line;
    *is_defined = starts_with(line, end, "define ");
    if (!name || (!is_variable && !*is_defined && !starts_with(line, end, "declare ")))
        return NULL;
    const char *after = memchr(name, is_variable ? '=' : '(', (size_t)(end - name));
    if (after && is_variable)
        *is_defined = !starts_with(after, end, "= extern");
    return after ? g_strndup(name, (size_t)(after - name)) : NULL;
}

static GHashTable *symbols_of(const Blob *module, bool are_defined) {
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *end = blob_bytes(module) + blob_size(module);
    size_t length = 0;
    for (const char *line = blob_bytes(module), *next; line && line < end; line = next) {
        next = text_next_line(line, end, &length);
        bool is_defined = false;
        g_autofree char *name = *line == ' ' ? NULL : symbol_of(line, length, &is_defined);
        if (name && is_defined == are_defined)
            g_hash_table_add(names, g_steal_pointer(&name));
    }
    return names;
}

static gboolean is_among(void *name, G_GNUC_UNUSED void *value, void *names) {
    return g_hash_table_contains(names, name);
}

bool definitions_are_lost(const Blob *module, const Blob *candidate) {
    g_autoptr(GHashTable) defined = symbols_of(module, true), declared = symbols_of(candidate, false);
    return g_hash_table_find(declared, is_among, defined) != NULL;
}

Blob *definitions_export(Blob *module, const char *function) {
    g_autofree char *name = g_regex_escape_string(function, -1);
    g_autofree char *text = g_strdup_printf("^define \\K(internal|private) (?=[^@\\n]*@\"?%s\"?\\()", name);
    g_autoptr(GRegex) linkage = g_regex_new(text, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    char *changed = linkage ? g_regex_replace_literal(linkage, blob_bytes(module), (gssize)blob_size(module),
                                                      0, "", 0, NULL)
                            : NULL;
    return changed ? blob_take(changed, strlen(changed), NULL) : blob_ref(module);
}
