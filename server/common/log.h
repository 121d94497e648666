/* The daemon's log: lines on standard error, each after its time. Any thread may write one. */
#pragma once

#include <glib.h>

/* Control characters and bytes outside ASCII are escaped, so the arguments may be users' text. */
void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
