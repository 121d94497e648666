/* The daemon's log: lines on standard error, each after its time. Any thread may write one. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Control characters and bytes outside ASCII are escaped, so the arguments may be users' text. */
void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The daemon does not wait for a log that is full or that nobody reads. */
int64_t log_dropped_lines(void);
