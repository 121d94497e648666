/* A back end's ThinLTO index names modules by their paths, and an archive's member by a temporary file. Those
 * must not reach the cache's key. */
#pragma once

#include "support/blob.h"

/* What the module of this rank among the sorted paths is called, for g_free. Imports go in that order. */
char *index_name_of(size_t rank);

/* The same index with those names. NULL if the bytes are no index of just these modules. */
Blob *index_rename_modules(const Blob *index, const GPtrArray *sorted_paths);
