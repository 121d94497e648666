#include "server/storage/result_rows.h"

static Query query_by_id(Connection *connection, const char *sql, const EntryId *id) {
    Query query = query_start(connection, sql);
    query_bind_text(&query, id->space);
    query_bind_text(&query, id->key.hex);
    return query;
}

/* An output goes to and from its pages through a handle, because a statement makes a whole copy of it. */
static bool open_output(sqlite3 *handle, int64_t blob_id, bool for_writing, sqlite3_blob **place) {
    return sqlite3_blob_open(handle, "main", "result_blobs", "output", blob_id, for_writing, place) ==
           SQLITE_OK;
}

static Blob *read_output(sqlite3 *handle, int64_t blob_id, GError **error) {
    sqlite3_blob *place = NULL;
    int size = open_output(handle, blob_id, false, &place) ? sqlite3_blob_bytes(place) : -1;
    g_autofree char *bytes = size >= 0 ? g_try_malloc((size_t)size + 1) : NULL;
    bool read = (bytes && sqlite3_blob_read(place, bytes, size, 0) == SQLITE_OK) ||
                fail(error, "%s", place && !bytes ? "out of memory" : sqlite3_errmsg(handle));
    sqlite3_blob_close(place);
    return read ? blob_take(g_steal_pointer(&bytes), (size_t)size, NULL) : NULL;
}

bool result_rows_get(Connection *connection, const EntryId *id, Claim *claim, PackedEntry **packed,
                     GError **error) {
    g_auto(Query) query = query_by_id(connection,
                                      "SELECT checksum, summary, id, length(output) FROM results "
                                      "JOIN result_blobs ON id = blob_id WHERE namespace = ? AND key = ?",
                                      id);
    if (query_next_row(&query) && claim_reserve(claim, (size_t)sqlite3_column_int64(query.statement, 3))) {
        /* While the statement is open, so that both see the same moment. */
        Blob *output = read_output(query.handle, sqlite3_column_int64(query.statement, 2), error);
        if (!output)
            return false;
        PackedEntry *row = g_new(PackedEntry, 1);
        *row = (PackedEntry){.id = *id, .summary = query_blob(&query, 1), .output = output};
        query_copy_text(&query, 0, row->checksum.hex, sizeof row->checksum.hex);
        *packed = row;
    }
    return query_finish(&query, error);
}

static bool fill_output(sqlite3 *handle, int64_t blob_id, const Blob *output, GError **error) {
    sqlite3_blob *place = NULL;
    bool filled = (open_output(handle, blob_id, true, &place) &&
                   sqlite3_blob_write(place, blob_bytes(output), (int)blob_size(output), 0) == SQLITE_OK) ||
                  fail(error, "%s", sqlite3_errmsg(handle));
    /* Inside a transaction, closing commits nothing and so cannot fail. */
    sqlite3_blob_close(place);
    return filled;
}

bool result_rows_insert(Connection *connection, const PackedEntry *packed, int64_t used_at, GError **error) {
    g_auto(Query) blobs = query_start(
        connection, "INSERT INTO result_blobs (checksum, summary, output) VALUES (?, ?, zeroblob(?))");
    query_bind_text(&blobs, packed->checksum.hex);
    query_bind_bytes(&blobs, blob_bytes(packed->summary), blob_size(packed->summary));
    query_bind_integer(&blobs, (int64_t)blob_size(packed->output));
    if (!query_finish(&blobs, error) ||
        !fill_output(blobs.handle, sqlite3_last_insert_rowid(blobs.handle), packed->output, error))
        return false;
    g_auto(Query) row = query_by_id(
        connection, "INSERT INTO results (namespace, key, blob_id, size, used_at) VALUES (?, ?, ?, ?, ?)",
        &packed->id);
    query_bind_integer(&row, sqlite3_last_insert_rowid(row.handle));
    query_bind_integer(&row, packed_entry_size(packed));
    query_bind_integer(&row, used_at);
    return query_finish(&row, error);
}

bool result_rows_delete(Connection *connection, const EntryId *id, bool *found, GError **error) {
    g_auto(Query) query =
        query_by_id(connection, "DELETE FROM results WHERE namespace = ? AND key = ? RETURNING 1", id);
    *found |= query_next_row(&query);
    return query_finish(&query, error);
}

bool result_rows_touch(Connection *connection, const EntryId *id, int64_t used_at, GError **error) {
    g_auto(Query) query =
        query_by_id(connection, "UPDATE results SET used_at = ?3 WHERE namespace = ?1 AND key = ?2", id);
    query_bind_integer(&query, used_at);
    return query_finish(&query, error);
}

bool result_rows_totals(Connection *connection, ResultTotals *totals, GError **error) {
    g_auto(Query) query = query_start(connection, "SELECT entries, bytes FROM result_totals");
    if (query_next_row(&query))
        *totals = (ResultTotals){sqlite3_column_int64(query.statement, 0),
                                 sqlite3_column_int64(query.statement, 1)};
    return query_finish(&query, error);
}

/* A total that damage has raised past the limit would otherwise evict every new entry for ever. */
static bool clear_totals_if_empty(Connection *connection, GError **error) {
    g_auto(Query) query =
        query_start(connection, "UPDATE result_totals SET entries = 0, bytes = 0 "
                                "WHERE (entries OR bytes) AND NOT EXISTS (SELECT 1 FROM results)");
    return query_finish(&query, error);
}

bool result_rows_evict(Connection *connection, int64_t limit, unsigned most, GArray *evicted,
                       GError **error) {
    for (unsigned count = 0; count < most; count++) {
        /* The excess is a LIMIT because as a condition it would be tried on every row. */
        g_auto(Query) query = query_start(
            connection,
            "DELETE FROM results WHERE (namespace, key) = (SELECT namespace, key FROM results "
            "ORDER BY used_at LIMIT (SELECT bytes > ? FROM result_totals)) RETURNING namespace, key");
        query_bind_integer(&query, limit);
        if (!query_next_row(&query))
            return query_finish(&query, error) && clear_totals_if_empty(connection, error);
        EntryId id;
        query_copy_text(&query, 0, id.space, sizeof id.space);
        query_copy_text(&query, 1, id.key.hex, sizeof id.key.hex);
        g_array_append_val(evicted, id);
        if (!query_finish(&query, error))
            return false;
    }
    return true;
}
