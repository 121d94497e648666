/* The file of --config: lines of `name = value`, and comments that start with '#'. */
#pragma once

#include <glib.h>

/* A new table from names to values. NULL, with `error`, for a malformed file or a name that is not `known`.
 */
GHashTable *config_file_read(const char *path, const char *const *known, GError **error);
