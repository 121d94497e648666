/* The result cache: memory in front of the database. Any thread may call these functions.
 *
 * An entry can be found from the moment it is put, while a thread of the cache's own writes it. A lookup
 * never writes, and never waits for a write. Damage is a miss, and a failed write is only logged. */
#pragma once

#include "server/common/reply_budget.h"
#include "server/storage/database.h"
#include "server/storage/entry.h"

typedef struct Cache Cache;

typedef struct {
    int64_t entries, bytes; /* in the database */
    int64_t hot_bytes, unwritten;
    int64_t evictions, damaged, write_failures;
} CacheStats;

/* The limits are in bytes: of the database's entries, and of those in memory. */
Cache *cache_open(Database *database, int64_t limit, int64_t hot_limit);

/* Writes what is still unwritten. */
void cache_close(Cache *cache);

/* A new reference, or NULL. cache_peek looks only in memory, so it is quick enough for an HTTP thread. */
Entry *cache_peek(Cache *cache, const EntryId *id);

/* The same from the database too. `claim` is asked before anything large is read or unpacked, and NULL is no
 * miss if it was refused. */
Entry *cache_get(Cache *cache, const EntryId *id, Claim *claim);

/* Whether cache_get would find it, without unpacking it. */
bool cache_has(Cache *cache, const EntryId *id);

/* Replaces the entry of the same id. */
void cache_put(Cache *cache, Entry *entry);

typedef enum { KEEPING_DONE, KEEPING_TOO_LARGE, KEEPING_TOO_BUSY } Keeping;

/* The same for an entry that a later request counts on. One that the database has no room for, as when the
 * cache is off, is kept in memory if it can be. */
Keeping cache_keep(Cache *cache, Entry *entry);

/* Waits for the database. Sets *found if there was such an entry. */
bool cache_delete(Cache *cache, const EntryId *id, bool *found, GError **error);

CacheStats cache_stats(Cache *cache);
