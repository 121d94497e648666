#include "client/snippet.h"

#include "client/terminal.h"
#include "support/text.h"

/* A line of more than SHOWN_BYTES is cut to a window around the caret. */
enum { TAB_STOP = 8, SHOWN_BYTES = 160 };

static const char ELLIPSIS[] = "...";

static const char *find_line(const Blob *source, size_t number, size_t *size) {
    const char *start = blob_bytes(source), *end = start + blob_size(source);
    start += text_mark_size(start, blob_size(source));
    for (const char *next; (next = text_next_line(start, end, size)) && number > 1; number--)
        start = next;
    return number == 1 ? start : NULL;
}

static size_t window_start(const char *line, size_t size, size_t target) {
    if (size <= SHOWN_BYTES || target <= SHOWN_BYTES / 2)
        return 0;
    size_t start = MIN(target - SHOWN_BYTES / 2, size - SHOWN_BYTES);
    while (start < target && (line[start] & 0xC0) == 0x80) /* inside a UTF-8 character */
        start++;
    return start;
}

static Glyph tab_from(size_t column) {
    Glyph glyph = {.size = 1, .width = TAB_STOP - column % TAB_STOP};
    memset(glyph.text, ' ', glyph.width);
    return glyph;
}

char *snippet_at(const Blob *source, size_t line, size_t column, size_t *caret) {
    size_t size = 0;
    const char *bytes = find_line(source, line, &size);
    if (!bytes)
        return NULL;
    size_t target = MIN(column ? column - 1 : 0, size), at = window_start(bytes, size, target);
    GString *text = g_string_new(at ? ELLIPSIS : "");
    size_t width = *caret = text->len;
    for (size_t end = MIN(size, at + SHOWN_BYTES); at < end;) {
        Glyph glyph = bytes[at] == '\t' ? tab_from(width) : terminal_glyph(bytes + at, size - at);
        g_string_append(text, glyph.text);
        at += glyph.size;
        width += glyph.width;
        if (at <= target)
            *caret = width;
    }
    g_string_append(text, at < size ? ELLIPSIS : "");
    return g_string_free(text, false);
}
