#include "server/storage/connection.h"

/* Only a process outside the daemon, such as the sqlite3 shell, can make a connection wait. */
enum { BUSY_TIMEOUT_MS = 2000 };

/* Without it, SQLite refuses all of a file whose last page is missing. A reader can write nothing either way.
 */
#define READ_DESPITE_LOST_PAGES "PRAGMA writable_schema = ON"

struct Connection {
    sqlite3 *handle;
    GHashTable *statements; /* by the address of their SQL */
};

static void finalize(void *statement) {
    sqlite3_finalize(statement);
}

static GQuark refusal_domain(void) {
    return g_quark_from_static_string("irmill-database-refusal");
}

static GQuark damage_domain(void) {
    return g_quark_from_static_string("irmill-database-damage");
}

bool refuse_database(GError **error, const char *reason) {
    g_set_error_literal(error, refusal_domain(), 0, reason);
    return false;
}

bool is_database_refusal(const GError *error) {
    return g_error_matches(error, refusal_domain(), 0);
}

bool is_database_damage(const GError *error) {
    return g_error_matches(error, damage_domain(), 0);
}

static bool report_failure(sqlite3 *handle, GError **error) {
    if (sqlite3_errcode(handle) == SQLITE_CORRUPT) {
        g_set_error_literal(error, damage_domain(), 0, sqlite3_errmsg(handle));
        return false;
    }
    return sqlite3_errcode(handle) == SQLITE_NOTADB ? refuse_database(error, sqlite3_errmsg(handle))
                                                    : fail(error, "%s", sqlite3_errmsg(handle));
}

static bool open_handle(const char *path, ConnectionKind kind, sqlite3 **handle, GError **error) {
    g_autofree char *escaped = g_uri_escape_string(path, "/", false);
    g_autofree char *uri =
        g_strconcat("file://", escaped, kind == CONNECTION_SNAPSHOT ? "?immutable=1" : "", NULL);
    int mode = kind == CONNECTION_WRITER ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
    if (sqlite3_open_v2(uri, handle, mode | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return report_failure(*handle, error);
    sqlite3_busy_timeout(*handle, BUSY_TIMEOUT_MS);
    /* SQLite quietly opens a protected file for reading, and there even BEGIN IMMEDIATE succeeds. */
    return kind != CONNECTION_WRITER || !sqlite3_db_readonly(*handle, "main") ||
           fail(error, "the file is read-only");
}

Connection *connection_open(const char *path, ConnectionKind kind, GError **error) {
    Connection *connection = g_new0(Connection, 1);
    connection->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    /* The check finds a damaged page when it is read, before a write can spread the damage. */
    if (open_handle(path, kind, &connection->handle, error) &&
        connection_run(connection, "PRAGMA cell_size_check = ON", error) &&
        (kind == CONNECTION_WRITER || connection_run(connection, READ_DESPITE_LOST_PAGES, error)))
        return connection;
    connection_close(connection);
    return NULL;
}

void connection_leave_wal(Connection *connection) {
    sqlite3_db_config(connection->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

int64_t connection_changes(Connection *connection) {
    return sqlite3_total_changes64(connection->handle);
}

void connection_close(Connection *connection) {
    g_hash_table_unref(connection->statements);
    sqlite3_close(connection->handle);
    g_free(connection);
}

bool connection_run(Connection *connection, const char *script, GError **error) {
    return sqlite3_exec(connection->handle, script, NULL, NULL, NULL) == SQLITE_OK ||
           report_failure(connection->handle, error);
}

bool connection_add_function(Connection *connection, const char *name, int count, SqlFunction *function,
                             GError **error) {
    return sqlite3_create_function(connection->handle, name, count, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL,
                                   function, NULL, NULL) == SQLITE_OK ||
           report_failure(connection->handle, error);
}

bool connection_get_integer(Connection *connection, const char *sql, int64_t *value, GError **error) {
    g_auto(Query) query = query_start(connection, sql);
    *value = query_next_row(&query) ? sqlite3_column_int64(query.statement, 0) : 0;
    return query_finish(&query, error);
}

Query query_start(Connection *connection, const char *sql) {
    Query query = {.handle = connection->handle,
                   .statement = g_hash_table_lookup(connection->statements, sql)};
    if (!query.statement) {
        query.status =
            sqlite3_prepare_v3(query.handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &query.statement, NULL);
        if (query.statement)
            g_hash_table_insert(connection->statements, (char *)sql, query.statement);
    }
    return query;
}

void query_bind_text(Query *query, const char *text) {
    if (query->status == SQLITE_OK)
        query->status = sqlite3_bind_text(query->statement, ++query->bound, text, -1, SQLITE_STATIC);
}

void query_bind_bytes(Query *query, const void *bytes, size_t size) {
    if (query->status == SQLITE_OK)
        query->status = sqlite3_bind_blob64(query->statement, ++query->bound, bytes, size, SQLITE_STATIC);
}

void query_bind_integer(Query *query, int64_t value) {
    if (query->status == SQLITE_OK)
        query->status = sqlite3_bind_int64(query->statement, ++query->bound, value);
}

bool query_next_row(Query *query) {
    if (query->status == SQLITE_OK || query->status == SQLITE_ROW)
        query->status = sqlite3_step(query->statement);
    return query->status == SQLITE_ROW;
}

Blob *query_blob(const Query *query, int column) {
    const void *bytes = sqlite3_column_blob(query->statement, column);
    return blob_copy(bytes, bytes ? (size_t)sqlite3_column_bytes(query->statement, column) : 0);
}

void query_copy_text(const Query *query, int column, char *text, size_t room) {
    const char *value = (const char *)sqlite3_column_text(query->statement, column);
    g_strlcpy(text, value ? value : "", room);
}

bool query_finish(Query *query, GError **error) {
    while (query_next_row(query))
        continue;
    return query->status == SQLITE_DONE || report_failure(query->handle, error);
}

void query_clear(Query *query) {
    if (!query->statement)
        return;
    sqlite3_reset(query->statement);
    sqlite3_clear_bindings(query->statement);
}
