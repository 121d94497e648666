/* The daemon's one SQLite file, which all stores share. Stores reach it through connection.h. */
#pragma once

#include <glib.h>

typedef struct Database Database;

/* Creates or migrates the file. NULL, with `error`, if another daemon has it, or if it belongs to another
 * application or to a newer irmill; such a file is left as it was. */
Database *database_open(const char *path, GError **error);

/* No connection may be in use. */
void database_close(Database *database);
