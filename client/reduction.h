/* Follows a reduction on the server to its end. */
#pragma once

#include "client/connection.h"

/* Replaces *reduction by its later states, and shows them on a terminal. The first Ctrl-C or SIGTERM cancels
 * it, and a second ends the program. */
Problem *reduction_follow(Connection *connection, json_t **reduction) G_GNUC_WARN_UNUSED_RESULT;

/* "12 lines", or "340 bytes" for bitcode, of the reduction's "size" or "original_size". For g_free. */
char *reduction_size_text(const json_t *reduction, const char *member);
