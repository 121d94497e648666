#include "client/terminal.h"

#include <unistd.h>

static const char *const style_codes[] = {
    [STYLE_BOLD] = "1",      [STYLE_ERROR] = "1;31", [STYLE_WARNING] = "1;35",
    [STYLE_REMARK] = "1;34", [STYLE_NOTE] = "1;36",  [STYLE_CARET] = "1;32"};

Glyph terminal_glyph(const char *bytes, size_t size) {
    Glyph glyph = {.size = 1};
    gunichar character = *bytes ? g_utf8_get_char_validated(bytes, (gssize)MIN(size, 4)) : 0;
    if (!g_unichar_validate(character)) {
        glyph.width = (size_t)g_snprintf(glyph.text, sizeof glyph.text, "<%02X>", (unsigned char)*bytes);
        return glyph;
    }
    glyph.size = (size_t)g_unichar_to_utf8(character, glyph.text);
    /* Format characters, which include those that reorder a line, are not printable either. */
    if (g_unichar_isprint(character))
        glyph.width = g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
    else
        glyph.width = (size_t)g_snprintf(glyph.text, sizeof glyph.text, "<U+%04X>", character);
    return glyph;
}

void terminal_write(FILE *stream, const char *bytes, size_t size) {
    for (size_t at = 0; at < size;) {
        if (g_ascii_isprint(bytes[at]) || bytes[at] == '\n' || bytes[at] == '\t') {
            fputc(bytes[at++], stream);
            continue;
        }
        Glyph glyph = terminal_glyph(bytes + at, size - at);
        fputs(glyph.text, stream);
        at += glyph.size;
    }
}

G_GNUC_PRINTF(2, 0) static void print_list(FILE *stream, const char *format, va_list arguments) {
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    terminal_write(stream, text, strlen(text));
}

void terminal_print(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_list(stream, format, arguments);
    va_end(arguments);
}

static bool wants_colour(FILE *stream) {
    const char *no_colour = g_getenv("NO_COLOR");
    return !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0 && isatty(fileno(stream));
}

void terminal_print_styled(FILE *stream, Style style, const char *format, ...) {
    bool colour = wants_colour(stream);
    if (colour)
        fprintf(stream, "\033[%sm", style_codes[style]);
    va_list arguments;
    va_start(arguments, format);
    print_list(stream, format, arguments);
    va_end(arguments);
    if (colour)
        fputs("\033[0m", stream);
}

void terminal_write_data(const char *bytes, size_t size) {
    if (isatty(STDOUT_FILENO))
        terminal_write(stdout, bytes, size);
    else
        fwrite(bytes, 1, size, stdout);
    fflush(stdout);
}
