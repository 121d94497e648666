/* Text for people. Whatever came from a user or a server passes through here, so that its control characters
 * are shown, as <U+001B> or <FF>, rather than obeyed. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum { STYLE_BOLD, STYLE_ERROR, STYLE_WARNING, STYLE_REMARK, STYLE_NOTE, STYLE_CARET } Style;

typedef struct {
    char text[sizeof "<U+10FFFF>"];
    size_t size;  /* the bytes that it stands for */
    size_t width; /* the columns that it takes */
} Glyph;

/* How the first character of `bytes` is shown. `size` is at least 1. */
Glyph terminal_glyph(const char *bytes, size_t size);

/* Newlines and tabs are kept. */
void terminal_write(FILE *stream, const char *bytes, size_t size);
void terminal_print(FILE *stream, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* In colour if the stream is a terminal and NO_COLOR is not set. */
void terminal_print_styled(FILE *stream, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* For programs as well as people: the exact bytes, unless stdout is a terminal. */
void terminal_write_data(const char *bytes, size_t size);
