/* An entry as the database holds it: compressed, and checksummed together with its id. */
#pragma once

#include "server/storage/entry.h"

typedef struct {
    EntryId id;
    Digest checksum;
    Blob *summary; /* all but the output */
    Blob *output;
} PackedEntry;

/* NULL if there is no memory to compress it. */
PackedEntry *entry_pack(const Entry *entry);

bool packed_entry_is_sound(const PackedEntry *packed);

/* The weight that a sound entry has once it is unpacked, or a little more. 0 for one that makes a small
 * reply. */
size_t packed_entry_weight(const PackedEntry *packed);

/* For a sound one. NULL if it is damaged all the same. */
Entry *entry_unpack(const PackedEntry *packed);

/* What it counts against the cache's limit. */
int64_t packed_entry_size(const PackedEntry *packed);

void packed_entry_free(PackedEntry *packed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PackedEntry, packed_entry_free)

/* What packed_entry_size gives at most, for bytes that do not compress. */
int64_t entry_largest_packed_size(const Entry *entry);
