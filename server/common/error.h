/* Why the daemon cannot start, or a store cannot write: a GError whose message is for the operator. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets *error, and returns false. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
