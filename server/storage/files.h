/* Users' files. Each is an entry of the cache, found by its namespace and the digest of its bytes, so files
 * and results share --cache-size and are evicted alike. The bytes are the output of the entry's result. */
#pragma once

#include "server/storage/cache.h"

EntryId file_id_of(const char *space, const Digest *digest);

/* It does not wait for the database. NULL, or why the file is not kept. */
Problem *files_put(Cache *cache, const char *space, Blob *bytes);
