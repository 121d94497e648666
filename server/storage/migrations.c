#include "server/storage/migrations.h"

#include "server/common/embed.h"

EMBED_TEXT(migration_001, "schema/migrations/001-results.sql");
EMBED_TEXT(migration_002, "schema/migrations/002-crashes.sql");
EMBED_TEXT(migration_003, "schema/migrations/003-links.sql");
EMBED_TEXT(migration_004, "schema/migrations/004-files.sql");
EMBED_TEXT(migration_005, "schema/migrations/005-crash-shares.sql");

static const char *const migrations[] = {migration_001, migration_002, migration_003, migration_004,
                                         migration_005};

enum { APPLICATION_ID = 0x49524d4c /* "IRML" */, SCHEMA_VERSION = G_N_ELEMENTS(migrations) };

bool migrations_check(Connection *connection, GError **error) {
    int64_t application = 0, version = 0, objects = 0;
    if (!connection_get_integer(connection, "PRAGMA application_id", &application, error) ||
        !connection_get_integer(connection, "PRAGMA user_version", &version, error))
        return false;
    /* Only now is the schema read, since a newer one may be more than this SQLite can parse. */
    bool is_unmarked = !application && !version;
    if (is_unmarked &&
        !connection_get_integer(connection, "SELECT count(*) FROM sqlite_schema", &objects, error))
        return false;
    if (is_unmarked ? objects > 0 : application != APPLICATION_ID || version < 0)
        return refuse_database(error, "it belongs to another application");
    if (version <= SCHEMA_VERSION)
        return true;
    g_autofree char *reason = g_strdup_printf(
        "it was written by a newer irmill (its schema is version %d, and this release knows %d)",
        (int)version, SCHEMA_VERSION);
    return refuse_database(error, reason);
}

bool migrations_apply(Connection *connection, G_GNUC_UNUSED void *data, GError **error) {
    int64_t version = 0;
    bool applied = connection_get_integer(connection, "PRAGMA user_version", &version, error);
    for (; applied && version < SCHEMA_VERSION; version++) {
        g_autofree char *stamp = g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                                 APPLICATION_ID, (int)version + 1);
        applied = connection_run(connection, migrations[version], error) &&
                  connection_run(connection, stamp, error);
    }
    return applied;
}
