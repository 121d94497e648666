#include "server/storage/links.h"

#include "server/common/random.h"
#include "server/storage/connection.h"
#include "server/storage/kept_files.h"
#include "support/compression.h"

enum { LONGEST_ID = 127, ROW_OVERHEAD = 256 /* as in the triggers */ };

typedef struct {
    const NewLink *link;
    Blob *packed;
    const FileSet *files; /* from kept_files_pack */
    char id[LONGEST_ID + 1];
} Addition;

typedef struct {
    const char *maker, *id;
    Blob *packed;
    Digest digest;
    bool found;
} Lookup;

/* The table must agree with the index, which if damaged could lead to another link's sound body. */
static bool get(Connection *connection, void *data, GError **error) {
    Lookup *lookup = data;
    g_auto(Query) query = query_start(connection, "SELECT sha256, body FROM links WHERE +id = ?1 AND "
                                                  "rowid = (SELECT rowid FROM links WHERE id = ?1)");
    query_bind_text(&query, lookup->id);
    if (query_next_row(&query)) {
        query_copy_text(&query, 0, lookup->digest.hex, sizeof lookup->digest.hex);
        lookup->packed = query_blob(&query, 1);
    }
    return query_finish(&query, error);
}

/* Each candidate is read as its user would read it, so that a damaged link is not handed out again. */
static bool find_equal(Connection *connection, Addition *addition, GError **error) {
    const char *digest = blob_digest(addition->link->body)->hex;
    g_auto(Query) query = query_start(connection, "SELECT id FROM links WHERE maker = ? AND sha256 = ?");
    query_bind_text(&query, addition->link->maker);
    query_bind_text(&query, digest);
    while (!*addition->id && query_next_row(&query)) {
        char id[sizeof addition->id];
        query_copy_text(&query, 0, id, sizeof id);
        Lookup lookup = {.id = id};
        bool read = get(connection, &lookup, error);
        g_autoptr(Blob) packed = lookup.packed;
        if (!read)
            return false;
        if (packed && g_str_equal(lookup.digest.hex, digest) &&
            g_str_equal(blob_digest(packed)->hex, blob_digest(addition->packed)->hex))
            g_strlcpy(addition->id, id, sizeof addition->id);
    }
    return query_finish(&query, error);
}

/* Adds what the link's files would take, beyond the contents that its maker has stored already. */
static bool weigh_files(Connection *connection, const Addition *addition, int64_t *bytes, GError **error) {
    FOR_EACH_FILE (file, addition->files) {
        g_auto(Query) query =
            query_start(connection, "SELECT 1 FROM link_contents WHERE maker = ? AND sha256 = ?");
        query_bind_text(&query, addition->link->maker);
        query_bind_text(&query, file->name);
        *bytes +=
            ROW_OVERHEAD + (query_next_row(&query) ? 0 : ROW_OVERHEAD + (int64_t)blob_size(file->bytes));
        if (!query_finish(&query, error))
            return false;
    }
    return true;
}

/* A copy that is there already is replaced only if it differs, which mends a damaged one. */
static bool add_files(Connection *connection, const Addition *addition, GError **error) {
    FOR_EACH_FILE (file, addition->files) {
        g_auto(Query) content =
            query_start(connection, "INSERT INTO link_contents VALUES (?1, ?2, ?3) ON CONFLICT "
                                    "DO UPDATE SET content = ?3 WHERE content != ?3");
        query_bind_text(&content, addition->link->maker);
        query_bind_text(&content, file->name);
        query_bind_bytes(&content, blob_bytes(file->bytes), blob_size(file->bytes));
        g_auto(Query) use =
            query_start(connection, "INSERT INTO link_files VALUES (?, ?, ?) ON CONFLICT DO NOTHING");
        query_bind_text(&use, addition->id);
        query_bind_text(&use, addition->link->maker);
        query_bind_text(&use, file->name);
        if (!query_finish(&content, error) || !query_finish(&use, error))
            return false;
    }
    return true;
}

static bool add(Connection *connection, void *data, GError **error) {
    Addition *addition = data;
    const NewLink *link = addition->link;
    int64_t used = 0;
    if (!find_equal(connection, addition, error))
        return false;
    if (*addition->id)
        return add_files(connection, addition, error);
    if (!connection_get_integer(connection, "SELECT bytes FROM link_totals", &used, error) ||
        !weigh_files(connection, addition, &used, error))
        return false;
    if (used + (int64_t)blob_size(addition->packed) > link->limit)
        return true;
    g_autofree char *token = random_token();
    g_snprintf(addition->id, sizeof addition->id, "%s.%s", link->node, token);
    g_auto(Query) query = query_start(connection, "INSERT INTO links VALUES (?, ?, unixepoch(), ?, ?)");
    query_bind_text(&query, link->maker);
    query_bind_text(&query, addition->id);
    query_bind_text(&query, blob_digest(link->body)->hex);
    query_bind_bytes(&query, blob_bytes(addition->packed), blob_size(addition->packed));
    return query_finish(&query, error) && add_files(connection, addition, error);
}

bool links_add(Database *database, const NewLink *link, char **id, GError **error) {
    g_autoptr(Blob) packed = compression_pack(blob_bytes(link->body), blob_size(link->body));
    g_auto(FileSet) files = {0};
    Addition addition = {.link = link, .packed = packed, .files = &files};
    if (!packed || !kept_files_pack(link->files, &files))
        return fail(error, "there is no memory to compress the link");
    if (!database_write_durably(database, add, &addition, error))
        return false;
    *id = *addition.id ? g_strdup(addition.id) : NULL;
    return true;
}

static bool fail_for_damage(Database *database, const char *what, GError **error) {
    database_note_damage(database);
    return fail(error, "%s is damaged", what);
}

bool links_get(Database *database, const char *id, Blob **body, GError **error) {
    Lookup lookup = {.id = id};
    bool read = database_read(database, get, &lookup, error);
    g_autoptr(Blob) packed = lookup.packed;
    if (!read || !packed)
        return read;
    g_autoptr(Blob) unpacked = compression_unpack(packed, NULL);
    if (!unpacked || strcmp(blob_digest(unpacked)->hex, lookup.digest.hex) != 0)
        return fail_for_damage(database, "the link", error);
    *body = g_steal_pointer(&unpacked);
    return true;
}

static bool get_file(Connection *connection, void *data, GError **error) {
    Lookup *lookup = data;
    g_auto(Query) query = query_start(
        connection, "SELECT (SELECT content FROM link_contents WHERE maker = f.maker AND sha256 = ?2) "
                    "FROM link_files AS f WHERE link = ?1 AND sha256 = ?2");
    query_bind_text(&query, lookup->id);
    query_bind_text(&query, lookup->digest.hex);
    if (query_next_row(&query))
        lookup->packed = query_blob(&query, 0);
    return query_finish(&query, error);
}

bool links_get_file(Database *database, const char *id, const Digest *digest, Blob **bytes, GError **error) {
    Lookup lookup = {.id = id, .digest = *digest};
    bool read = database_read(database, get_file, &lookup, error);
    g_autoptr(Blob) packed = lookup.packed;
    if (!read || !packed)
        return read;
    *bytes = kept_file_unpack(packed, digest);
    return *bytes || fail_for_damage(database, "a file of the link", error);
}

static bool remove_link(Connection *connection, void *data, GError **error) {
    Lookup *lookup = data;
    g_auto(Query) query =
        query_start(connection, "DELETE FROM links WHERE id = ? AND maker = coalesce(?, maker) RETURNING 1");
    query_bind_text(&query, lookup->id);
    query_bind_text(&query, lookup->maker);
    lookup->found = query_next_row(&query);
    return query_finish(&query, error);
}

bool links_delete(Database *database, const char *maker, const char *id, bool *found, GError **error) {
    Lookup lookup = {.maker = maker, .id = id};
    bool deleted = database_write_durably(database, remove_link, &lookup, error);
    *found = lookup.found;
    return deleted;
}
