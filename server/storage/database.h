/* The daemon's one SQLite file, which all stores share. Any thread may read or write it, and a read never
 * waits for a write. */
#pragma once

#include "server/storage/database_work.h"

typedef struct Database Database;

/* Creates or migrates the file. NULL, with `error`, if another daemon has it, or if it belongs to another
 * application or to a newer irmill; such a file is left as it was.
 *
 * Any other fault is only logged. Reads then give what can be read, and each write tries to open it again. */
Database *database_open(const char *path, GError **error);

/* Whether it has been opened for writing. */
bool database_is_open(const Database *database);

/* False from a failed write until one that stores something; for good if the cause was damage. */
bool database_is_writable(const Database *database);

/* Whether a read or a write has met a damaged page, or a store has noted damage that SQLite cannot see. */
bool database_is_damaged(const Database *database);
void database_note_damage(Database *database);

/* Each statement of `work` sees what was committed before it began. */
bool database_read(Database *database, DatabaseWork *work, void *data, GError **error);

/* One transaction, rolled back if `work` fails. Writers take turns. */
bool database_write(Database *database, DatabaseWork *work, void *data, GError **error);

/* The same, and on the disk when it returns: for what a client is told is kept. */
bool database_write_durably(Database *database, DatabaseWork *work, void *data, GError **error);

/* Gives a bounded number of free pages back to the file system. True if there are more. */
bool database_shrink(Database *database);

/* No connection may be in use. */
void database_close(Database *database);

/* Keeps other daemons out while *lock_fd, which starts as -1, is open. */
bool database_lock(const char *path, int *lock_fd, GError **error);
