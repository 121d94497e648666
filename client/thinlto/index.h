/* Reads and edits the ThinLTO index that lld writes for a back end. */
#pragma once

#include "support/blob.h"

#include <stdbool.h>

/* An index names modules by their paths, and an archive's member by a temporary file. Those must not reach
 * the cache's key. This is what the module of this rank among the sorted paths is called instead, for g_free.
 * Imports go in that order. */
char *index_name_of(size_t rank);

/* The same index with those names. NULL if the bytes are no index of just these modules. */
Blob *index_rename_modules(const Blob *index, const GPtrArray *sorted_paths);

enum { HASH_WORDS = 5 };
typedef struct {
    uint64_t words[HASH_WORDS];
} ModuleHash;

/* The same index with a new table of these modules. Its own is not read. NULL if it has none. */
Blob *index_replace_modules(const Blob *index, const GPtrArray *sorted_paths, const ModuleHash *hashes);

typedef struct {
    uint64_t guid;
    bool is_local; /* dso_local: the link resolves the global to a definition of its own */
} Summary;

/* An array of Summary, or NULL if the index is not well formed. */
GArray *index_summaries(const Blob *index);

/* The same index, which also calls these GUIDs dso_local, unless it has a summary of its own. `rank` is that
 * of the back end's module. NULL if the index is not well formed. */
Blob *index_add_locals(const Blob *index, size_t rank, const GArray *guids);
