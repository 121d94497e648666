#include "server/storage/crash_rows.h"

enum { MOST_SIGNATURES = 100000 };

json_t *crash_time_to_json(int64_t microseconds) {
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(microseconds / G_USEC_PER_SEC);
    g_autofree char *seconds = time ? g_date_time_format(time, "%Y-%m-%dT%H:%M:%S") : NULL;
    return seconds ? json_sprintf("%s.%06dZ", seconds, (int)(microseconds % G_USEC_PER_SEC)) : NULL;
}

static Query query_in(Connection *connection, const char *sql, const char *space, const char *name) {
    Query query = query_start(connection, sql);
    query_bind_text(&query, space);
    query_bind_text(&query, name);
    return query;
}

/* The namespace with the largest `measure`, of those where `can_pay` holds. Of equals, it is that of the new
 * record ?2. */
#define PAYER(measure, can_pay)                                                                              \
    "(SELECT namespace FROM crash_shares AS s WHERE EXISTS (SELECT 1 FROM " can_pay                          \
    " AND namespace = s.namespace) ORDER BY " measure " DESC, "                                              \
    "namespace IS (SELECT namespace FROM crash_records WHERE serial = ?2) DESC LIMIT 1)"

/* While the total `measure` is above ?1, drops one record of the payer's first group in that order which has
 * one besides ?2. A reduced case is the last of its group to go. The excess is a LIMIT because as a condition
 * it would be tried on every group. */
/* clang-format off */
#define DROP_ONE(measure, order)                                                                             \
    "DELETE FROM crash_records WHERE serial = (SELECT serial FROM crash_records "                            \
    "WHERE serial != ?2 AND (namespace, signature) = (SELECT namespace, signature FROM crash_groups AS g "   \
    "WHERE namespace = " PAYER(measure, "crash_records WHERE serial != ?2")                                  \
    " AND EXISTS (SELECT 1 FROM crash_records "                                                              \
    "WHERE namespace = g.namespace AND signature = g.signature AND serial != ?2) "                           \
    "ORDER BY " order " LIMIT (SELECT " measure " > ?1 FROM crash_totals)) "                                 \
    "ORDER BY reduced, serial LIMIT 1)"

#define DROP_ONE_COUNT                                                                                       \
    "DELETE FROM crash_groups WHERE (namespace, signature) = (SELECT namespace, signature FROM crash_groups " \
    "WHERE kept = 0 AND namespace = " PAYER("signatures", "crash_groups WHERE kept = 0")                     \
    " ORDER BY last_at LIMIT (SELECT signatures > ?1 FROM crash_totals))"
/* clang-format on */

static bool delete_while_any(Connection *connection, const char *sql, int64_t limit, int64_t spared,
                             GError **error) {
    for (;;) {
        g_auto(Query) query = query_start(connection, sql);
        query_bind_integer(&query, limit);
        query_bind_integer(&query, spared);
        if (!query_finish(&query, error))
            return false;
        if (!sqlite3_changes(query.handle))
            return true;
    }
}

/* The largest group of the largest namespace pays, so a flood pushes out only its own records. */
static bool trim(Connection *connection, const CrashLimits *limits, int64_t spared, GError **error) {
    return delete_while_any(connection, "DELETE FROM crash_records WHERE created_at < ?1 AND serial != ?2",
                            limits->expired_before, spared, error) &&
           delete_while_any(connection, DROP_ONE("records", "kept DESC, last_at"), limits->records, spared,
                            error) &&
           delete_while_any(connection, DROP_ONE("bytes", "kept > 1 DESC, kept_bytes DESC"), limits->bytes,
                            spared, error) &&
           delete_while_any(connection, DROP_ONE_COUNT, MOST_SIGNATURES, spared, error);
}

bool crash_rows_trim(Connection *connection, void *data, GError **error) {
    return trim(connection, data, 0, error);
}

bool crash_rows_recount(Connection *connection, G_GNUC_UNUSED void *data, GError **error) {
    return connection_run(
        connection,
        "UPDATE crash_totals SET (signatures, records, bytes) = (s, r, b) FROM (SELECT "
        "(SELECT count(*) FROM crash_groups) AS s, (SELECT count(*) FROM crash_records) AS r, "
        "(SELECT coalesce(sum(length(summary)), 0) FROM crash_records) + "
        "(SELECT coalesce(sum(length(module)), 0) FROM crash_inputs) AS b) "
        "WHERE (signatures, records, bytes) != (s, r, b)",
        error);
}

static bool count_in_group(Connection *connection, const NewCrashRow *row, GError **error) {
    g_auto(Query) query = query_in(
        connection,
        "INSERT INTO crash_groups (namespace, signature, kind, stage, pass, count, first_at, last_at) "
        "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7) ON CONFLICT DO UPDATE SET count = count + 1, "
        "first_at = iif(count, min(first_at, ?7), ?7), last_at = max(last_at, ?7) WHERE ?6",
        row->space, row->crash->signature);
    query_bind_text(&query, crash_kind_name(row->crash));
    query_bind_text(&query, crash_stage_name(row->crash));
    query_bind_text(&query, row->crash->pass);
    query_bind_integer(&query, !row->reduced);
    query_bind_integer(&query, row->created_at);
    return query_finish(&query, error);
}

/* A copy that is there already is replaced only if it differs, which mends a damaged one. */
static bool insert_input(Connection *connection, const char *space, const char *sha256, const Blob *packed,
                         GError **error) {
    g_auto(Query) query = query_in(connection,
                                   "INSERT INTO crash_inputs VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET "
                                   "module = ?3 WHERE module != ?3",
                                   space, sha256);
    query_bind_bytes(&query, blob_bytes(packed), blob_size(packed));
    return query_finish(&query, error);
}

static bool insert_files(Connection *connection, const NewCrashRow *row, int64_t serial, GError **error) {
    FOR_EACH_FILE (file, row->files) {
        g_auto(Query) query =
            query_in(connection, "INSERT INTO crash_files VALUES (?3, ?1, ?2)", row->space, file->name);
        query_bind_integer(&query, serial);
        if (!query_finish(&query, error) ||
            !insert_input(connection, row->space, file->name, file->bytes, error))
            return false;
    }
    return true;
}

static bool insert_record(Connection *connection, const NewCrashRow *row, GError **error) {
    g_auto(Query) query =
        query_in(connection, "INSERT INTO crash_records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 row->space, row->crash->id);
    query_bind_text(&query, row->crash->signature);
    query_bind_integer(&query, row->reduced);
    query_bind_integer(&query, row->created_at);
    query_bind_integer(
        &query, (int64_t)(blob_size(row->summary) + blob_size(row->module) + file_set_size(row->files)));
    query_bind_text(&query, row->input_sha256->hex);
    query_bind_text(&query, row->crash->message);
    query_bind_text(&query, blob_digest(row->summary)->hex);
    query_bind_bytes(&query, blob_bytes(row->summary), blob_size(row->summary));
    if (!query_finish(&query, error))
        return false;
    int64_t serial = sqlite3_last_insert_rowid(query.handle);
    return insert_files(connection, row, serial, error) && trim(connection, &row->limits, serial, error);
}

bool crash_rows_insert(Connection *connection, void *data, GError **error) {
    NewCrashRow *row = data;
    if (!count_in_group(connection, row, error))
        return false;
    if (!row->summary)
        return crash_rows_trim(connection, &row->limits, error);
    return insert_input(connection, row->space, row->input_sha256->hex, row->module, error) &&
           insert_record(connection, row, error);
}

bool crash_rows_get(Connection *connection, void *data, GError **error) {
    CrashRow *row = data;
    g_auto(Query) query = query_in(connection,
                                   "SELECT checksum, summary, (SELECT module FROM crash_inputs WHERE ?3 AND "
                                   "namespace = ?1 AND sha256 = input_sha256) "
                                   "FROM crash_records WHERE namespace = ?1 AND id = ?2",
                                   row->space, row->id);
    query_bind_integer(&query, row->wants_module);
    row->found = query_next_row(&query);
    if (row->found) {
        query_copy_text(&query, 0, row->checksum.hex, sizeof row->checksum.hex);
        row->summary = query_blob(&query, 1);
        row->content = query_blob(&query, 2);
    }
    return query_finish(&query, error);
}

#define CONTENT_IF(condition)                                                                                \
    "SELECT (SELECT module FROM crash_inputs WHERE namespace = ?1 AND sha256 = ?3) "                         \
    "FROM crash_records AS r WHERE namespace = ?1 AND id = ?2 AND " condition

static bool get_content(Connection *connection, const char *sql, CrashRow *row, GError **error) {
    g_auto(Query) query = query_in(connection, sql, row->space, row->id);
    query_bind_text(&query, row->file->hex);
    row->found = query_next_row(&query);
    if (row->found)
        row->content = query_blob(&query, 0);
    return query_finish(&query, error);
}

/* The input has a query of its own, since a database that could not be migrated has no crash_files. */
bool crash_rows_get_content(Connection *connection, void *data, GError **error) {
    static const char of_input[] = CONTENT_IF("input_sha256 = ?3");
    static const char of_file[] =
        CONTENT_IF("EXISTS (SELECT 1 FROM crash_files WHERE serial = r.serial AND sha256 = ?3)");
    CrashRow *row = data;
    return get_content(connection, of_input, row, error) &&
           (row->found || get_content(connection, of_file, row, error));
}

bool crash_rows_delete(Connection *connection, void *data, GError **error) {
    CrashRow *row = data;
    g_auto(Query) query =
        query_in(connection, "DELETE FROM crash_records WHERE namespace = ? AND id = ? RETURNING 1",
                 row->space, row->id);
    row->found = query_next_row(&query);
    return query_finish(&query, error);
}

/* Each column is a member, under its own name. */
static json_t *group_to_json(sqlite3_stmt *row) {
    json_t *group = json_object();
    for (int column = 0; column < sqlite3_column_count(row); column++) {
        const char *name = sqlite3_column_name(row, column);
        if (sqlite3_column_type(row, column) != SQLITE_INTEGER) {
            json_set_text(group, name, (const char *)sqlite3_column_text(row, column));
            continue;
        }
        int64_t number = sqlite3_column_int64(row, column);
        json_object_set_new(
            group, name, g_str_has_suffix(name, "_seen") ? crash_time_to_json(number) : json_integer(number));
    }
    return group;
}

#define NEWEST(column, condition)                                                                            \
    "(SELECT " column " FROM crash_records WHERE namespace = ?1 AND signature = g.signature AND " condition  \
    " ORDER BY serial DESC LIMIT 1)"

bool crash_rows_list(Connection *connection, void *data, GError **error) {
    CrashPage *page = data;
    /* clang-format off */
    g_auto(Query) query = query_in(connection,
        "SELECT signature, kind, stage, pass, count, kept, first_at AS first_seen, last_at AS last_seen, "
        "coalesce(" NEWEST("message", "reduced = 0") ", " NEWEST("message", "reduced = 1") ") AS message, "
        NEWEST("id", "reduced = 0") " AS latest_id, "
        NEWEST("id", "reduced = 1") " AS reduced_id "
        "FROM crash_groups AS g WHERE namespace = ?1 AND signature > ?2 "
        "AND (?4 OR kind != 'miscompile') ORDER BY signature LIMIT ?3",
        page->space, page->after);
    /* clang-format on */
    query_bind_integer(&query, page->limit);
    query_bind_integer(&query, page->with_miscompiles);
    while (query_next_row(&query))
        json_array_append_new(page->groups, group_to_json(query.statement));
    return query_finish(&query, error);
}
