/* The damage that SQLite cannot see: a blob that differs from its digest, and a link or a crash record that
 * lacks one of its rows. */
#pragma once

#include "server/storage/connection.h"

/* Which kinds of thing could not be read in full. */
typedef struct {
    bool results, crashes, links;
    GPtrArray
        *dropped; /* NULL, or texts such as "the share link ID", for those that were there but damaged */
} Losses;

/* Whether a copy that nobody else uses is sound, down to the digests of its links and crash records. `file`
 * is absolute. */
bool soundness_holds(const char *file);

/* Deletes what is damaged so, from a database of the current format. */
bool soundness_restore(Connection *database, Losses *losses, GError **error);
