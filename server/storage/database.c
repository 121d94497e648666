#include "server/storage/migrations.h"
#include "support/io.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

/* Fewer free pages than this are left for the next writes to use. */
#define SHRINK_STEP_PAGES 256

struct Database {
    char *path;
    int lock_fd;
    GMutex write_lock;
    Connection *writer;
    GAsyncQueue *idle_readers; /* grows to the number of threads that read at once */
};

/* On a file of its own, since closing any descriptor of the database would drop SQLite's locks. */
static bool lock_out_other_daemons(Database *database, GError **error) {
    g_autofree char *folder = g_path_get_dirname(database->path);
    if (g_mkdir_with_parents(folder, 0700) != 0)
        return fail(error, "cannot create %s: %s", folder, g_strerror(errno));
    g_autofree char *target = realpath(database->path, NULL);
    g_autofree char *path = g_strconcat(target ? target : database->path, ".lock", NULL);
    database->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (database->lock_fd >= 0 && flock(database->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return fail(error, "another irmilld is using it; give each daemon its own --db");
    return fail(error, "cannot lock %s: %s", path, g_strerror(errno));
}

static bool configure_writer(Connection *writer, GError **error) {
    int64_t pages = 0;
    /* auto_vacuum takes effect only before the first table, and before WAL. */
    return connection_get_integer(writer, "PRAGMA page_count", &pages, error) &&
           (pages || connection_run(writer, "PRAGMA auto_vacuum = INCREMENTAL", error)) &&
           connection_run(
               writer,
               "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF;"
               "PRAGMA journal_size_limit = 16777216",
               error);
}

Database *database_open(const char *path, GError **error) {
    Database *database = g_new0(Database, 1);
    /* Absolute, so that SQLite takes no name for a URI or for ":memory:". */
    g_autofree char *here = g_get_current_dir();
    database->path = g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(here, path, NULL);
    database->lock_fd = -1;
    database->idle_readers = g_async_queue_new_full((GDestroyNotify)connection_close);
    g_mutex_init(&database->write_lock);
    if (lock_out_other_daemons(database, error))
        database->writer = connection_open(database->path, true, error);
    if (database->writer && migrations_check(database->writer, error) &&
        configure_writer(database->writer, error) && database_write(database, migrations_apply, NULL, error))
        return database;
    g_prefix_error(error, "cannot use the database %s: ", path);
    database_close(database);
    return NULL;
}

void database_close(Database *database) {
    g_async_queue_unref(database->idle_readers);
    /* Last, because only a writer can fold the WAL back into the file. */
    g_clear_pointer(&database->writer, connection_close);
    io_close(&database->lock_fd);
    g_mutex_clear(&database->write_lock);
    g_free(database->path);
    g_free(database);
}

bool database_read(Database *database, DatabaseWork *work, void *data, GError **error) {
    Connection *reader = g_async_queue_try_pop(database->idle_readers);
    if (!reader)
        reader = connection_open(database->path, false, error);
    if (!reader)
        return false;
    bool done = work(reader, data, error);
    g_async_queue_push_front(database->idle_readers, reader);
    return done;
}

bool database_write(Database *database, DatabaseWork *work, void *data, GError **error) {
    g_mutex_lock(&database->write_lock);
    Connection *writer = database->writer;
    bool done = connection_run(writer, "BEGIN IMMEDIATE", error) && work(writer, data, error) &&
                connection_run(writer, "COMMIT", error);
    /* This fails, harmlessly, where SQLite has rolled back already. */
    if (!done)
        connection_run(writer, "ROLLBACK", NULL);
    g_mutex_unlock(&database->write_lock);
    return done;
}

static bool shrink_one_step(Connection *connection, void *data, GError **error) {
    int64_t *free_pages = data;
    return connection_get_integer(connection, "PRAGMA freelist_count", free_pages, error) &&
           (*free_pages < SHRINK_STEP_PAGES ||
            connection_run(connection, "PRAGMA incremental_vacuum(" G_STRINGIFY(SHRINK_STEP_PAGES) ")",
                           error));
}

bool database_shrink(Database *database) {
    int64_t before = 0, after = 0;
    return database_write(database, shrink_one_step, &before, NULL) &&
           database_write(database, shrink_one_step, &after, NULL) && after < before &&
           after >= SHRINK_STEP_PAGES;
}
