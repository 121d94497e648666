#include "server/storage/links.h"

#include "server/common/random.h"
#include "server/storage/connection.h"
#include "support/compression.h"

enum { LONGEST_ID = 127 };

typedef struct {
    const NewLink *link;
    Blob *packed;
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

static bool add(Connection *connection, void *data, GError **error) {
    Addition *addition = data;
    const NewLink *link = addition->link;
    int64_t used = 0;
    if (!find_equal(connection, addition, error) ||
        !connection_get_integer(connection, "SELECT bytes FROM link_totals", &used, error))
        return false;
    if (*addition->id || used + (int64_t)blob_size(addition->packed) > link->limit)
        return true;
    g_autofree char *token = random_token();
    g_snprintf(addition->id, sizeof addition->id, "%s.%s", link->node, token);
    g_auto(Query) query = query_start(connection, "INSERT INTO links VALUES (?, ?, unixepoch(), ?, ?)");
    query_bind_text(&query, link->maker);
    query_bind_text(&query, addition->id);
    query_bind_text(&query, blob_digest(link->body)->hex);
    query_bind_bytes(&query, blob_bytes(addition->packed), blob_size(addition->packed));
    return query_finish(&query, error);
}

bool links_add(Database *database, const NewLink *link, char **id, GError **error) {
    g_autoptr(Blob) packed = compression_pack(blob_bytes(link->body), blob_size(link->body));
    Addition addition = {.link = link, .packed = packed};
    if (!packed)
        return fail(error, "there is no memory to compress the link");
    if (!database_write_durably(database, add, &addition, error))
        return false;
    *id = *addition.id ? g_strdup(addition.id) : NULL;
    return true;
}

bool links_get(Database *database, const char *id, Blob **body, GError **error) {
    Lookup lookup = {.id = id};
    bool read = database_read(database, get, &lookup, error);
    g_autoptr(Blob) packed = lookup.packed;
    if (!read || !packed)
        return read;
    g_autoptr(Blob) unpacked = compression_unpack(packed, NULL);
    if (!unpacked || strcmp(blob_digest(unpacked)->hex, lookup.digest.hex) != 0)
        return fail(error, "the link is damaged");
    *body = g_steal_pointer(&unpacked);
    return true;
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
