/* The daemon's one SQLite file, which all stores share. Stores reach it through connection.h. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Database Database;

/* Creates or migrates the file. NULL, with `error`, if another daemon has it, or if it belongs to another
 * application or to a newer irmill; such a file is left as it was.
 *
 * Any other fault is only logged. Reads then give what can be read, and each write tries to open it again. */
Database *database_open(const char *path, GError **error);

/* Whether it has been opened for writing. */
bool database_is_open(const Database *database);

/* False from a failed write until one that stores something. */
bool database_is_writable(const Database *database);

/* No connection may be in use. */
void database_close(Database *database);
