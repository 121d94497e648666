#include "server/common/log.h"

#include "support/io.h"

#include <limits.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* A write of up to PIPE_BUF bytes is not interleaved with another thread's. */
enum { LONGEST_LINE = PIPE_BUF, LONGEST_ESCAPE = sizeof "\\xff" };

static size_t write_time(char *line) {
    int64_t now = g_get_real_time();
    struct tm parts;
    gmtime_r(&(time_t){now / G_USEC_PER_SEC}, &parts);
    size_t length = strftime(line, LONGEST_LINE, "%Y-%m-%dT%H:%M:%S", &parts);
    return length +
           (size_t)snprintf(line + length, LONGEST_LINE - length, ".%03dZ ", (int)(now / 1000 % 1000));
}

void log_line(const char *format, ...) {
    char text[LONGEST_LINE], line[LONGEST_LINE];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    size_t length = write_time(line);
    for (const char *c = text; *c && length + LONGEST_ESCAPE < sizeof line; c++) {
        if (g_ascii_isprint(*c) && *c != '\\')
            line[length++] = *c;
        else
            length += (size_t)snprintf(line + length, LONGEST_ESCAPE, "\\x%02x", (unsigned char)*c);
    }
    line[length++] = '\n';
    io_write_all(STDERR_FILENO, line, length);
}
