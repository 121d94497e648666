/* Text as editors save it: perhaps after a byte order mark, and with lines that end in LF, CRLF or CR. */
#pragma once

#include <stddef.h>
#include <string.h>

/* The bytes to skip at its start. */
static inline size_t text_mark_size(const char *bytes, size_t size) {
    static const char mark[] = "\xef\xbb\xbf";
    return size >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
}

/* Where the next line starts, or NULL if this one has no line end. *length is without the line end. */
static inline const char *text_next_line(const char *line, const char *end, size_t *length) {
    const char *at = line;
    while (at < end && *at != '\n' && *at != '\r')
        at++;
    *length = (size_t)(at - line);
    if (at == end)
        return NULL;
    return at + (*at == '\r' && at + 1 < end && at[1] == '\n' ? 2 : 1);
}

/* Orders an array of strings, for g_ptr_array_sort. */
static inline int text_compare_items(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
