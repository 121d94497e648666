#include "server/storage/salvage.h"

#include "server/storage/migrations.h"

/* The rows of a table from its first on, and from its last back. Between them they miss only a damaged
 * stretch. */
#define FROM_BOTH_ENDS(columns, table, order, reverse)                                                       \
    {                                                                                                        \
        "SELECT " columns " FROM " table " NOT INDEXED ORDER BY " order,                                     \
            "SELECT " columns " FROM " table " NOT INDEXED ORDER BY " reverse                                \
    }
#define BY_ROWID(table) FROM_BOTH_ENDS("*", table, "rowid", "rowid DESC")
#define BY_KEY(columns, table, first, second)                                                                \
    FROM_BOTH_ENDS(columns, table, first ", " second, first " DESC, " second " DESC")
#define INTO(table, values) "INSERT INTO " table " VALUES (" values ") ON CONFLICT DO NOTHING"

typedef struct {
    int64_t since_format;
    size_t loss; /* the offset of its member of Losses */
    const char *reads[2], *write;
} Copy;

#define RESULTS offsetof(Losses, results)
#define CRASHES offsetof(Losses, crashes)
#define LINKS offsetof(Losses, links)

/* The triggers count all totals anew. A record whose group is lost gets one from its signature. */
static const Copy copies[] = {
    {3, LINKS, BY_ROWID("links"), INTO("links", "?, ?, ?, ?, ?")},
    {4, LINKS, BY_ROWID("link_contents"), INTO("link_contents", "?, ?, ?")},
    {4, LINKS, BY_KEY("*", "link_files", "link", "sha256"), INTO("link_files", "?, ?, ?")},
    {2, CRASHES,
     BY_KEY("namespace, signature, kind, stage, pass, count, first_at, last_at", "crash_groups", "namespace",
            "signature"),
     INTO("crash_groups", "?, ?, ?, ?, ?, ?, ?, ?, 0, 0")},
    {2, CRASHES, FROM_BOTH_ENDS("namespace, signature, created_at", "crash_records", "rowid", "rowid DESC"),
     INTO("crash_groups",
          "?1, ?2, substr(?2, 4, instr(substr(?2, 4), ':') - 1), NULL, NULL, 1, ?3, ?3, 0, 0")},
    {2, CRASHES, BY_ROWID("crash_inputs"), INTO("crash_inputs", "?, ?, ?")},
    {2, CRASHES, BY_ROWID("crash_records"), INTO("crash_records", "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?")},
    {4, CRASHES, BY_KEY("*", "crash_files", "serial", "sha256"), INTO("crash_files", "?, ?, ?")},
    {1, RESULTS, BY_ROWID("result_blobs"), INTO("result_blobs", "?, ?, ?, ?")},
    {1, RESULTS, BY_KEY("*", "results", "namespace", "key"), INTO("results", "?, ?, ?, ?, ?")},
};

#define DROP_HALVES_OF_RESULTS                                                                               \
    "DELETE FROM results WHERE blob_id NOT IN (SELECT id FROM result_blobs);"                                \
    "DELETE FROM result_blobs WHERE id NOT IN (SELECT blob_id FROM results)"

/* A row of the wrong types is damage too. Any other failure is the new file's. */
static bool write_row(Connection *target, const char *sql, const Query *row, bool *is_whole, GError **error) {
    g_auto(Query) write = query_start(target, sql);
    for (int i = 0; i < sqlite3_column_count(row->statement) && write.status == SQLITE_OK; i++)
        write.status = sqlite3_bind_value(write.statement, i + 1, sqlite3_column_value(row->statement, i));
    query_next_row(&write);
    bool is_misfit = write.status == SQLITE_CONSTRAINT || write.status == SQLITE_MISMATCH;
    *is_whole &= !is_misfit;
    return is_misfit || query_finish(&write, error);
}

static bool copy_rows(Connection *source, Connection *target, const Copy *copy, bool *is_lost,
                      GError **error) {
    bool is_whole = false;
    for (size_t end = 0; end < G_N_ELEMENTS(copy->reads) && !is_whole; end++) {
        g_auto(Query) read = query_start(source, copy->reads[end]);
        is_whole = true;
        while (query_next_row(&read))
            if (!write_row(target, copy->write, &read, &is_whole, error))
                return false;
        is_whole &= query_finish(&read, NULL);
        *is_lost |= !is_whole;
    }
    return true;
}

/* The source's triggers have counted what it should hold. */
static bool holds_fewer(Connection *source, Connection *target, const char *total) {
    int64_t expected = 0, found = 0;
    return connection_get_integer(source, total, &expected, NULL) &&
           connection_get_integer(target, total, &found, NULL) && found < expected;
}

static bool copy_tables(Connection *source, Connection *target, Losses *losses, GError **error) {
    int64_t format = 0;
    /* One moment of the source, which a daemon may be writing. Its tables are of no use if their list is
     * damaged. */
    bool copied = connection_run(source, "BEGIN; SELECT count(*) FROM sqlite_schema", error) &&
                  connection_get_integer(source, "PRAGMA user_version", &format, error);
    for (const Copy *copy = copies; copied && copy < copies + G_N_ELEMENTS(copies); copy++)
        if (format >= copy->since_format)
            copied = copy_rows(source, target, copy, G_STRUCT_MEMBER_P(losses, copy->loss), error);
    losses->links |= holds_fewer(source, target, "SELECT bytes FROM link_totals");
    losses->crashes |= holds_fewer(source, target, "SELECT records FROM crash_totals");
    return copied && soundness_restore(target, losses, error);
}

bool salvage_into(Connection *source, const char *empty_file, Losses *losses, GError **error) {
    Connection *target = connection_open(empty_file, CONNECTION_WRITER, error);
    /* A file that is not finished is thrown away, so it needs no journal. */
    bool copied =
        target &&
        connection_run(target, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = OFF; BEGIN", error) &&
        migrations_apply(target, NULL, error) && copy_tables(source, target, losses, error) &&
        connection_run(target, DROP_HALVES_OF_RESULTS "; COMMIT", error);
    g_clear_pointer(&target, connection_close);
    return copied;
}
