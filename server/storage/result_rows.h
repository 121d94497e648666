/* The SQL of the result cache. Each function returns false, with `error`, when the database fails. */
#pragma once

#include "server/common/reply_budget.h"
#include "server/storage/connection.h"
#include "server/storage/packing.h"

typedef struct {
    int64_t entries, bytes;
} ResultTotals;

/* Leaves *packed as it is when there is no such row, or `claim` is refused the memory to read it. */
bool result_rows_get(Connection *connection, const EntryId *id, Claim *claim, PackedEntry **packed,
                     GError **error);

/* There must be no row of its id. */
bool result_rows_insert(Connection *connection, const PackedEntry *packed, int64_t used_at, GError **error);

/* Sets *found if there was such a row. */
bool result_rows_delete(Connection *connection, const EntryId *id, bool *found, GError **error);

bool result_rows_touch(Connection *connection, const EntryId *id, int64_t used_at, GError **error);
bool result_rows_totals(Connection *connection, ResultTotals *totals, GError **error);

/* Deletes the least recently used rows, at most `most`, until the rest fit in `limit` bytes. Appends their
 * EntryIds to `evicted`. */
bool result_rows_evict(Connection *connection, int64_t limit, unsigned most, GArray *evicted, GError **error);
