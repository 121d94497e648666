#include "server/storage/soundness.h"

#include "server/storage/kept_files.h"

/* SQLite 3.40 finds these in sound rows, since their tables have a column between those of the key. A true
 * NULL there leaves its row without a content. */
#define HAS_SOUND_PAGES                                                                                      \
    "SELECT count(*) = 0 FROM pragma_integrity_check(2000000000) WHERE integrity_check NOT IN "              \
    "('ok', 'NULL value in link_files.maker', 'NULL value in crash_files.namespace')"

typedef struct {
    int64_t since_format;
    size_t loss;      /* the offset of its member of Losses */
    const char *noun; /* of a row that has an id; else NULL */
    const char *find, *drop;
} Flaw;

#define ROWS(table, id, condition)                                                                           \
    "SELECT count(*) FROM " table " AS r WHERE " condition,                                                  \
        "DELETE FROM " table " AS r WHERE " condition " RETURNING " id
#define LINK(condition) offsetof(Losses, links), "share link", ROWS("links", "id", condition)
#define RECORD(condition) offsetof(Losses, crashes), "crash record", ROWS("crash_records", "id", condition)
#define PART_OF(loss, table, condition) offsetof(Losses, loss), NULL, ROWS(table, "1", condition)
#define NO(rows) "NOT EXISTS (SELECT 1 FROM " rows ")"

/* In this order, since dropping a content leaves its users flawed. */
static const Flaw flaws[] = {
    {4, PART_OF(links, "link_contents", "NOT unpacks_to(content, sha256)")},
    {3, LINK("NOT unpacks_to(body, sha256)")},
    {4, LINK("EXISTS (SELECT 1 FROM link_files AS f WHERE link = r.id AND " NO(
            "link_contents WHERE maker = f.maker AND sha256 = f.sha256") ")")},
    {4, PART_OF(links, "link_files", NO("links WHERE id = r.link"))},
    {4, PART_OF(links, "link_contents", NO("link_files WHERE maker = r.maker AND sha256 = r.sha256"))},
    {2, PART_OF(crashes, "crash_inputs", "NOT unpacks_to(module, sha256)")},
    {2, RECORD("sha256_of(summary) IS NOT checksum")},
    {2, RECORD(NO("crash_inputs WHERE namespace = r.namespace AND sha256 = r.input_sha256"))},
    {4, RECORD("EXISTS (SELECT 1 FROM crash_files AS f WHERE serial = r.serial AND " NO(
            "crash_inputs WHERE namespace = f.namespace AND sha256 = f.sha256") ")")},
    {4, PART_OF(crashes, "crash_files", NO("crash_records WHERE serial = r.serial"))},
    {4, PART_OF(crashes, "crash_inputs",
                NO("crash_records WHERE namespace = r.namespace AND input_sha256 = r.sha256") " AND " NO(
                    "crash_files WHERE namespace = r.namespace AND sha256 = r.sha256"))},
};

static Blob *bytes_of(sqlite3_value *value) {
    const void *bytes = sqlite3_value_blob(value);
    return blob_copy(bytes, bytes ? (size_t)sqlite3_value_bytes(value) : 0);
}

static void sha256_of(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values) {
    g_autoptr(Blob) bytes = bytes_of(values[0]);
    sqlite3_result_text(context, blob_digest(bytes)->hex, -1, SQLITE_TRANSIENT);
}

static void unpacks_to(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values) {
    const char *text = (const char *)sqlite3_value_text(values[1]);
    Digest digest;
    g_strlcpy(digest.hex, text ? text : "", sizeof digest.hex);
    g_autoptr(Blob) packed = bytes_of(values[0]), unpacked = kept_file_unpack(packed, &digest);
    sqlite3_result_int(context, unpacked != NULL);
}

static bool add_functions(Connection *database, GError **error) {
    return connection_add_function(database, "sha256_of", 1, sha256_of, error) &&
           connection_add_function(database, "unpacks_to", 2, unpacks_to, error);
}

bool soundness_holds(const char *file) {
    Connection *copy = connection_open(file, CONNECTION_SNAPSHOT, NULL);
    int64_t format = 0, has_sound_pages = 0, flawed = 0;
    /* A reader would pass over a damaged trigger. */
    bool holds = copy && add_functions(copy, NULL) &&
                 connection_run(copy, "PRAGMA writable_schema = RESET", NULL) &&
                 connection_get_integer(copy, "PRAGMA user_version", &format, NULL) &&
                 connection_get_integer(copy, HAS_SOUND_PAGES, &has_sound_pages, NULL) && has_sound_pages;
    for (const Flaw *flaw = flaws; holds && flaw < flaws + G_N_ELEMENTS(flaws); flaw++)
        holds = format < flaw->since_format ||
                (connection_get_integer(copy, flaw->find, &flawed, NULL) && !flawed);
    g_clear_pointer(&copy, connection_close);
    return holds;
}

static bool drop_rows(Connection *database, const Flaw *flaw, Losses *losses, GError **error) {
    g_auto(Query) query = query_start(database, flaw->drop);
    while (query_next_row(&query)) {
        G_STRUCT_MEMBER(bool, losses, flaw->loss) = true;
        if (!flaw->noun)
            continue;
        /* The id may be what is damaged. */
        g_autofree char *id = g_strescape((const char *)sqlite3_column_text(query.statement, 0), NULL);
        losses->dropped = losses->dropped ? losses->dropped : g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(losses->dropped, g_strdup_printf("the %s %s", flaw->noun, id));
    }
    return query_finish(&query, error);
}

bool soundness_restore(Connection *database, Losses *losses, GError **error) {
    bool restored = add_functions(database, error);
    for (const Flaw *flaw = flaws; restored && flaw < flaws + G_N_ELEMENTS(flaws); flaw++)
        restored = drop_rows(database, flaw, losses, error);
    return restored;
}
