#include "client/history_table.h"

#include "client/terminal.h"

static void print_row(FILE *stream, const json_t *row) {
    static const char *const texts[FINDING_COUNT] = {[FINDING_SAME_CRASH] = "fails with this signature",
                                                     [FINDING_COMPILES] = "compiles it",
                                                     [FINDING_ANOTHER_FAILURE] =
                                                         "fails with another signature",
                                                     [FINDING_CANNOT_READ] = "cannot read the module",
                                                     [FINDING_NO_SUCH_PASS] = "has no such pass",
                                                     [FINDING_REJECTED] = "rejects it",
                                                     [FINDING_PLUGIN_UNFIT] = "does not fit the plugin",
                                                     [FINDING_NOT_TRIED] = "was not tried",
                                                     [FINDING_INCONCLUSIVE] = "cannot tell"};
    Finding finding = history_finding(row);
    const char *text = texts[finding];
    if (strstr(json_text_or_empty(row, "signature"), ":miscompile:"))
        text = finding == FINDING_SAME_CRASH ? "miscompiles it" : "miscompiles it otherwise";
    const char *pass = json_get_text(row, "pass"), *message = json_get_text(row, "message");
    terminal_print(stream, "  LLVM %-5s %s", json_text_or_empty(row, "llvm"), text);
    if (finding == FINDING_ANOTHER_FAILURE && pass)
        terminal_print(stream, " in %s", pass);
    if (g_str_equal(json_text_or_empty(row, "heap"), heap_name(HEAP_SCRIBBLED)))
        fputs(" with --heap scribbled", stream);
    if (finding == FINDING_ANOTHER_FAILURE && !message)
        message = json_get_text(row, "status");
    if (finding != FINDING_SAME_CRASH && message)
        terminal_print(stream, ": %.*s", (int)strcspn(message, "\n"), message);
    fputc('\n', stream);
}

char *history_summary(const json_t *rows) {
    g_autoptr(json_t) bounds = history_bounds(rows);
    const char *first = json_get_text(bounds, "first_with_bug"),
               *absent = json_get_text(bounds, "absent_from"), *mended = json_get_text(bounds, "mended_in");
    if (!first)
        return g_strdup("not seen in any of these");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "first seen in %s", first);
    g_string_append_printf(text, absent ? ", and not in %s" : ", and may be older%s", absent ? absent : "");
    if (mended)
        g_string_append_printf(text, "; mended in %s, and last seen in %s", mended,
                               json_text_or_empty(bounds, "last_with_bug"));
    else
        g_string_append(text, "; not seen mended");
    return g_string_free(text, false);
}

void history_table_print(FILE *stream, const json_t *rows) {
    g_autoptr(json_t) sorted = history_sorted(rows);
    for (size_t i = 0; i < json_array_size(sorted); i++)
        print_row(stream, json_array_get(sorted, i));
    g_autofree char *summary = history_summary(rows);
    if (json_array_size(rows) > 1)
        terminal_print(stream, "  %-10s %s\n", "the bug", summary);
}
