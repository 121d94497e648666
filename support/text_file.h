/* Small text files that people edit: settings, tokens and certificates. */
#pragma once

#include <glib.h>

/* The text without a byte order mark, for g_free. NULL, with a message that names the file but quotes none of
 * it, if it cannot be read, is not UTF-8, or is larger than 16 MiB. */
char *text_file_read(const char *path, GError **error);
