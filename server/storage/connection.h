/* One connection to the database, and the queries that a store runs on it. */
#pragma once

#include "server/common/error.h"
#include "server/storage/database_work.h"
#include "support/blob.h"

#include <sqlite3.h>
#include <stdint.h>

/* The blobs of one row, within SQLite's 1,000,000,000 bytes for all of its columns. */
enum { LARGEST_ROW_BLOBS = 990 * 1000 * 1000 };

/* A use of a prepared statement. Hold it in a g_auto(Query), since one left open keeps the WAL growing.
 * A failure at any point is remembered, and query_finish reports it. */
typedef struct {
    sqlite3 *handle;
    sqlite3_stmt *statement; /* read the columns of a row from here */
    int bound, status;
} Query;

/* `sql` must be a constant: the connection keeps the statement under its address. */
Query query_start(Connection *connection, const char *sql);

/* Each binds the next parameter. Texts and bytes are borrowed for the query's life. */
void query_bind_text(Query *query, const char *text);
void query_bind_bytes(Query *query, const void *bytes, size_t size);
void query_bind_integer(Query *query, int64_t value);

/* False after the last row, or a failure. */
bool query_next_row(Query *query);

/* Copies of a column of the current row. A NULL is empty. */
Blob *query_blob(const Query *query, int column);
void query_copy_text(const Query *query, int column, char *text, size_t room);

/* Runs the statement to its end. */
bool query_finish(Query *query, GError **error);

void query_clear(Query *query);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Query, query_clear)

/* For a statement without parameters that gives one number. */
bool connection_get_integer(Connection *connection, const char *sql, int64_t *value, GError **error);

/* Runs any number of statements, without keeping them. */
bool connection_run(Connection *connection, const char *script, GError **error);

typedef void SqlFunction(sqlite3_context *context, int count, sqlite3_value **values);
bool connection_add_function(Connection *connection, const char *name, int count, SqlFunction *function,
                             GError **error);

/* ---- For opening the database ---- */

/* CONNECTION_SNAPSHOT needs no file beside the database, but takes no lock and does not see the WAL. */
typedef enum { CONNECTION_WRITER, CONNECTION_READER, CONNECTION_SNAPSHOT } ConnectionKind;

/* `path` is absolute. */
Connection *connection_open(const char *path, ConnectionKind kind, GError **error);
void connection_close(Connection *connection);

/* Keeps connection_close from folding the WAL into the file. */
void connection_leave_wal(Connection *connection);

/* The rows that the connection has written so far. */
int64_t connection_changes(Connection *connection);

/* A refusal is a failure that says that the file is not this daemon's to use, as against a fault of the disk.
 */
bool refuse_database(GError **error, const char *reason);
bool is_database_refusal(const GError *error);

/* Whether SQLite has found one of its own pages unsound. */
bool is_database_damage(const GError *error);
