/* Share links: saved requests that outlast the cache. These calls wait for the database. */
#pragma once

#include "schema/file_set.h"
#include "server/storage/database.h"

typedef struct {
    const char *maker, *node;
    Blob *body;           /* names its files by their digests */
    const FileSet *files; /* with their bytes */
    int64_t limit;        /* on the bytes of all links */
} NewLink;

/* Sets *id, for g_free, to the link that holds this body: an earlier one, if its maker has one. It stays
 * NULL if there is no room. */
bool links_add(Database *database, const NewLink *link, char **id, GError **error);

/* Leaves *body NULL if there is no such link. */
bool links_get(Database *database, const char *id, Blob **body, GError **error);

/* Leaves *bytes NULL if there is no such link, or it has no such file. */
bool links_get_file(Database *database, const char *id, const Digest *digest, Blob **bytes, GError **error);

/* With a `maker`, only a link that it made. */
bool links_delete(Database *database, const char *maker, const char *id, bool *found, GError **error);
