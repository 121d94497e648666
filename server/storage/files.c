#include "server/storage/files.h"

EntryId file_id_of(const char *space, const Digest *digest) {
    return entry_id_of_kind(space, "file", digest);
}

Problem *files_put(Cache *cache, const char *space, Blob *bytes) {
    EntryId id = file_id_of(space, blob_digest(bytes));
    g_autoptr(Entry) entry = entry_of_bytes(&id, bytes);
    Keeping keeping = cache_keep(cache, entry);
    if (keeping == KEEPING_TOO_BUSY)
        return problem_new(503, "overloaded", "the server is behind with writing to its cache");
    if (keeping == KEEPING_TOO_LARGE)
        return problem_with_hint(problem_new(413, "files_too_large",
                                             "a file of %zu bytes does not fit in the server's cache",
                                             blob_size(bytes)),
                                 g_strdup("the server's operator can raise --cache-size"));
    return NULL;
}
