/* Copies what can still be read of a damaged database into a sound one. */
#pragma once

#include "server/storage/connection.h"

/* Which kinds of thing could not be read in full. */
typedef struct {
    bool results, crashes, links;
} Losses;

/* Whether a plain copy is sound, down to the digests of its links and crash records. `file` is absolute. */
bool salvage_is_needless(const char *file);

/* `empty_file` is absolute. It gets the current format, whichever the source has. */
bool salvage_into(Connection *source, const char *empty_file, Losses *losses, GError **error);
