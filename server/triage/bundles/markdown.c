#include "server/triage/bundles/markdown.h"

/* Longer than any run of backticks in the text, so that nothing in it can close the code. */
static char *fence_for(const char *text, size_t least) {
    for (const char *run = text; (run = strchr(run, '`')); run += strspn(run, "`"))
        least = MAX(least, strspn(run, "`") + 1);
    return g_strnfill(least, '`');
}

void markdown_add_code(GString *report, const char *text) {
    g_autofree char *line = g_strdelimit(g_strdup(text), "\r\n", ' '), *fence = fence_for(text, 1);
    const char *pad = fence[1] ? " " : "";
    g_string_append_printf(report, "%s%s%s%s%s", fence, pad, line, pad, fence);
}

void markdown_add_block(GString *report, const char *language, const char *bytes, size_t size) {
    g_autofree char *text = g_strchomp(g_utf8_make_valid(bytes, (gssize)size)), *fence = fence_for(text, 3);
    g_string_append_printf(report, "\n%s%s\n%s\n%s\n", fence, language, text, fence);
}

void markdown_add_section(GString *report, const char *heading, const char *text, size_t longest) {
    if (!text || !*text)
        return;
    g_string_append_printf(report, "\n## %s\n", heading);
    markdown_add_block(report, "", text, strnlen(text, longest));
    if (strlen(text) > longest)
        g_string_append(report, "\nThe rest is in `crash.json`.\n");
}

char *markdown_finish(GString *report) {
    g_autofree char *text = g_utf8_make_valid(report->str, (gssize)report->len);
    g_string_truncate(report, 0);
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar code = g_utf8_get_char(at);
        if (code == '\r' && at[1] == '\n')
            continue;
        if (code == '\r')
            code = '\n';
        if (code != '\n' && code != '\t' &&
            (g_unichar_iscntrl(code) || g_unichar_type(code) == G_UNICODE_FORMAT))
            g_string_append_printf(report, "<U+%04X>", code);
        else
            g_string_append_unichar(report, code);
    }
    return g_string_free(report, FALSE);
}
