#include "server/storage/database.h"

#include "server/common/lock.h"
#include "server/common/log.h"
#include "server/storage/migrations.h"
#include "support/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <sys/stat.h>

/* Fewer free pages than this are left for the next writes to use. */
#define SHRINK_STEP_PAGES 256

struct Database {
    char *path;
    GAsyncQueue *idle_readers; /* grows to the number of threads that read at once */

    GMutex write_lock; /* is held to change any of the rest */
    int lock_fd;
    Connection *_Atomic writer; /* NULL until the file has been opened for writing */
    _Atomic bool writable;
    _Atomic bool damaged, blocked_by_damage; /* the second: a write has met it. Both stay until a repair */
};

void database_note_damage(Database *database) {
    if (!atomic_exchange(&database->damaged, true))
        log_line("warning: the database is damaged; stop the daemon, and run irmilld --db %s --repair",
                 database->path);
}

/* Passes `fault` on, which may be NULL. */
static void note_fault(Database *database, GError *fault, GError **error) {
    if (is_database_damage(fault))
        database_note_damage(database);
    if (fault)
        g_propagate_error(error, fault);
}

/* ---- Opening ---- */

/* The name of a file beside the database, wherever symbolic links lead. NULL if there is no database. */
static char *companion_path(const char *path, const char *suffix) {
    g_autofree char *target = realpath(path, NULL);
    return target ? g_strconcat(target, suffix, NULL) : NULL;
}

static bool has_wal(const Database *database) {
    g_autofree char *path = companion_path(database->path, "-wal");
    struct stat status;
    return path && stat(path, &status) == 0 && status.st_size > 0;
}

/* Before the lock, so that a link to a file that is yet to be made leads to the same lock as its target. */
static bool create_if_missing(const char *path, GError **error) {
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISREG(status.st_mode) || refuse_database(error, "it is not a file");
    g_autofree char *folder = g_path_get_dirname(path);
    int fd = g_mkdir_with_parents(folder, 0700) == 0 ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (fd < 0)
        return fail(error, "cannot create it: %s", g_strerror(errno));
    io_close(&fd);
    return true;
}

/* On a file of its own, since closing any descriptor of the database would drop SQLite's locks. */
bool database_lock(const char *path, int *lock_fd, GError **error) {
    g_autofree char *lock_path = *lock_fd < 0 ? companion_path(path, ".lock") : NULL;
    if (lock_path)
        *lock_fd = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (*lock_fd >= 0 && flock(*lock_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return refuse_database(error, "another irmilld is using it; give each daemon its own --db");
    return fail(error, "cannot lock it: %s", g_strerror(errno));
}

static bool configure_writer(Connection *writer, GError **error) {
    int64_t pages = 0;
    /* auto_vacuum takes effect only before the first table, and before WAL. */
    return connection_get_integer(writer, "PRAGMA page_count", &pages, error) &&
           (pages || connection_run(writer, "PRAGMA auto_vacuum = INCREMENTAL", error)) &&
           connection_run(
               writer,
               "PRAGMA journal_mode = WAL; PRAGMA secure_delete = OFF; PRAGMA journal_size_limit = 16777216",
               error);
}

/* Under WAL, a NORMAL commit is whole or absent after a power cut, and a FULL one is there. */
static bool transact(Connection *writer, bool durable, DatabaseWork *work, void *data, GError **error) {
    const char *begin = durable ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
                                : "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE";
    if (connection_run(writer, begin, error) && work(writer, data, error) &&
        connection_run(writer, "COMMIT", error))
        return true;
    /* This fails, harmlessly, where SQLite has rolled back already. */
    connection_run(writer, "ROLLBACK", NULL);
    return false;
}

static bool open_writer(Database *database, GError **error) {
    if (!create_if_missing(database->path, error) ||
        !database_lock(database->path, &database->lock_fd, error))
        return false;
    bool had_wal = has_wal(database);
    Connection *writer = connection_open(database->path, CONNECTION_WRITER, error);
    if (!writer)
        return false;
    if (migrations_check(writer, error) && configure_writer(writer, error) &&
        transact(writer, false, migrations_apply, NULL, error)) {
        database->writer = writer;
        database->writable = true;
        return true;
    }
    if (had_wal)
        connection_leave_wal(writer);
    connection_close(writer);
    return false;
}

/* Where nothing can be written, SQLite cannot make the files that its readers share. Such a connection is
 * never kept, because a snapshot would not notice later writes. */
static Connection *open_lone_reader(const Database *database, GError **error) {
    Connection *reader =
        connection_open(database->path, has_wal(database) ? CONNECTION_READER : CONNECTION_SNAPSHOT, error);
    if (reader && !migrations_check(reader, error))
        g_clear_pointer(&reader, connection_close);
    return reader;
}

/* Whether the daemon can do without a writer. If not, `fault` becomes the reason. */
static bool is_bearable(const Database *database, GError **fault) {
    if (is_database_refusal(*fault))
        return false;
    g_autoptr(GError) error = NULL;
    Connection *reader = open_lone_reader(database, &error);
    g_clear_pointer(&reader, connection_close);
    if (!is_database_refusal(error))
        return true;
    g_clear_error(fault);
    *fault = g_steal_pointer(&error);
    return false;
}

Database *database_open(const char *path, GError **error) {
    Database *database = g_new0(Database, 1);
    g_autofree char *here = g_get_current_dir();
    database->path = g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(here, path, NULL);
    database->lock_fd = -1;
    database->idle_readers = g_async_queue_new_full((GDestroyNotify)connection_close);
    g_mutex_init(&database->write_lock);
    g_autoptr(GError) fault = NULL;
    if (open_writer(database, &fault))
        return database;
    if (is_bearable(database, &fault)) {
        note_fault(database, g_error_copy(fault), NULL);
        log_line(
            "warning: cannot write to the database %s: %s; until that is mended, new results are kept only "
            "in memory, crashes are not recorded and links are refused",
            path, fault->message);
        return database;
    }
    fail(error, "cannot use the database %s: %s", path, fault->message);
    database_close(database);
    return NULL;
}

void database_close(Database *database) {
    g_async_queue_unref(database->idle_readers);
    /* Last, because only a writer can fold the WAL back into the file. */
    if (database->writer)
        connection_close(database->writer);
    io_close(&database->lock_fd);
    g_mutex_clear(&database->write_lock);
    g_free(database->path);
    g_free(database);
}

bool database_is_open(const Database *database) {
    return database->writer != NULL;
}

bool database_is_writable(const Database *database) {
    return database->writable && !database->blocked_by_damage;
}

bool database_is_damaged(const Database *database) {
    return database->damaged;
}

/* ---- Using ---- */

bool database_read(Database *database, DatabaseWork *work, void *data, GError **error) {
    bool is_open = database_is_open(database);
    Connection *reader = is_open ? g_async_queue_try_pop(database->idle_readers) : NULL;
    if (!reader)
        reader = is_open ? connection_open(database->path, CONNECTION_READER, error)
                         : open_lone_reader(database, error);
    if (!reader)
        return false;
    GError *fault = NULL;
    bool done = work(reader, data, &fault);
    note_fault(database, fault, error);
    if (is_open)
        g_async_queue_push_front(database->idle_readers, reader);
    else
        connection_close(reader);
    return done;
}

static bool write_in_turn(Database *database, bool durable, DatabaseWork *work, void *data, GError **error) {
    LOCK_UNTIL_RETURN(&database->write_lock);
    bool was_writable = database->writable;
    if (!database->writer && !open_writer(database, error))
        return false;
    int64_t changes = connection_changes(database->writer);
    GError *fault = NULL;
    bool done = transact(database->writer, durable, work, data, &fault);
    if (is_database_damage(fault))
        database->blocked_by_damage = true;
    note_fault(database, fault, error);
    /* A transaction that changes nothing succeeds on a full disk too. */
    if (!done || connection_changes(database->writer) != changes)
        database->writable = done;
    if (database_is_writable(database) && !was_writable)
        log_line("the database can be written again");
    return done;
}

bool database_write(Database *database, DatabaseWork *work, void *data, GError **error) {
    return write_in_turn(database, false, work, data, error);
}

bool database_write_durably(Database *database, DatabaseWork *work, void *data, GError **error) {
    return write_in_turn(database, true, work, data, error);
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
