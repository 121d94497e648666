#include "server/common/log.h"

#include "server/common/lock.h"
#include "support/io.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A write of up to PIPE_BUF bytes is not interleaved with another thread's. */
enum { LONGEST_LINE = PIPE_BUF, LONGEST_ESCAPE = sizeof "\\xff", READER_PATIENCE_MS = 100 };

static _Atomic int64_t dropped;

static size_t write_time(char *line) {
    int64_t now = g_get_real_time();
    struct tm parts;
    gmtime_r(&(time_t){now / G_USEC_PER_SEC}, &parts);
    size_t length = strftime(line, LONGEST_LINE, "%Y-%m-%dT%H:%M:%S", &parts);
    return length +
           (size_t)snprintf(line + length, LONGEST_LINE - length, ".%03dZ ", (int)(now / 1000 % 1000));
}

static bool has_room(int patience_ms) {
    return poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, patience_ms) == 1;
}

/* O_NONBLOCK would reach all that share the pipe or terminal. A reader that has once been late gets no wait
 * until it has caught up. */
static void write_unless_stalled(const char *line, size_t length) {
    static GMutex lock;
    static int64_t untold;
    LOCK_UNTIL_RETURN(&lock);
    if (untold && has_room(0)) {
        char note[LONGEST_LINE];
        size_t start = write_time(note);
        int size = g_snprintf(
            note + start, sizeof note - start,
            "warning: %" G_GINT64_FORMAT " lines were dropped, since nothing read the log\n", untold);
        untold = io_write_all(STDERR_FILENO, note, start + (size_t)size) ? 0 : untold;
    }
    if (untold || !has_room(READER_PATIENCE_MS) || !io_write_all(STDERR_FILENO, line, length)) {
        untold++;
        dropped++;
    }
}

static void *find_if_file(G_GNUC_UNUSED void *unused) {
    struct stat status;
    return GINT_TO_POINTER(fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode));
}

int64_t log_dropped_lines(void) {
    return dropped;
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
    static GOnce is_file = G_ONCE_INIT;
    if (g_once(&is_file, find_if_file, NULL))
        dropped += !io_write_all(STDERR_FILENO, line, length);
    else
        write_unless_stalled(line, length);
}
