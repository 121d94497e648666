#include "server/storage/backup.h"

#include "server/storage/database.h"
#include "server/storage/migrations.h"
#include "support/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* One read transaction, which under WAL holds up no writer. */
static bool copy_into(Connection *source, const char *empty_file, GError **error) {
    g_auto(Query) query = query_start(source, "VACUUM INTO ?");
    query_bind_text(&query, empty_file);
    return query_finish(&query, error);
}

static bool copy_or_salvage(Connection *source, const char *empty_file, Copying *copying, GError **error) {
    if (!copying->is_salvage && copy_into(source, empty_file, NULL) && soundness_holds(empty_file))
        return true;
    /* If the cause was a full disk, this fails too, and says so. */
    copying->is_salvage = true;
    return (truncate(empty_file, 0) == 0 || fail(error, "%s", g_strerror(errno))) &&
           salvage_into(source, empty_file, &copying->losses, error);
}

static bool copy_database(const char *database, const char *empty_file, Copying *copying, GError **error) {
    /* Both are made absolute, so that SQLite takes neither for a URI. */
    g_autofree char *from = realpath(database, NULL);
    g_autofree char *to = from ? realpath(empty_file, NULL) : NULL;
    if (!to)
        return fail(error, "cannot find the database: %s", g_strerror(errno));
    Connection *source = connection_open(from, CONNECTION_READER, error);
    bool copied = source && migrations_check(source, error) && copy_or_salvage(source, to, copying, error);
    g_clear_pointer(&source, connection_close);
    return copied;
}

static bool sync_folder_of(const char *path) {
    g_autofree char *folder = g_path_get_dirname(path);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = fd >= 0 && fsync(fd) == 0;
    io_close(&fd);
    return synced;
}

static bool write_and_publish(const char *database, const char *destination, Copying *copying,
                              GError **error) {
    if (g_file_test(destination, G_FILE_TEST_EXISTS))
        return fail(error, "that file exists, and a backup replaces none");
    g_autofree char *partial = g_strconcat(destination, ".partial-XXXXXX", NULL);
    int fd = g_mkstemp_full(partial, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail(error, "cannot create a file there: %s", g_strerror(errno));
    bool written = copy_database(database, partial, copying, error) &&
                   ((fsync(fd) == 0 && link(partial, destination) == 0 && sync_folder_of(destination)) ||
                    fail(error, "%s", g_strerror(errno)));
    unlink(partial);
    io_close(&fd);
    return written;
}

bool backup_write(const char *database, const char *destination, Copying *copying, GError **error) {
    bool written = write_and_publish(database, destination, copying, error);
    g_prefix_error(error, "cannot back up %s to %s: ", database, destination);
    return written;
}

static bool rename_with(const char *from, const char *to, const char *suffix) {
    g_autofree char *old_name = g_strconcat(from, suffix, NULL), *new_name = g_strconcat(to, suffix, NULL);
    return rename(old_name, new_name) == 0 || errno == ENOENT;
}

/* The old file is linked and not moved, so that there is a database at every moment. Its WAL must never meet
 * the new one. */
static bool swap_in(const char *path, const char *sound, const char *aside, GError **error) {
    struct stat old;
    return (stat(path, &old) == 0 && chown(sound, old.st_uid, old.st_gid) == 0 && link(path, aside) == 0 &&
            rename_with(path, aside, "-wal") && rename_with(path, aside, "-shm") &&
            rename(sound, path) == 0 && sync_folder_of(path)) ||
           fail(error, "%s", g_strerror(errno));
}

static bool rebuild(const char *path, char **aside, Copying *copying, GError **error) {
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%S.%f"),
                    *sound = g_strconcat(path, ".repaired-", time, NULL);
    *aside = g_strconcat(path, ".damaged-", time, NULL);
    copying->is_salvage = true;
    return write_and_publish(path, sound, copying, error) && swap_in(path, sound, *aside, error);
}

bool backup_repair(const char *database, char **aside, Copying *copying, GError **error) {
    g_autofree char *path = realpath(database, NULL);
    int lock = -1;
    bool repaired = !path ? fail(error, "%s", g_strerror(errno))
                    : !database_lock(path, &lock, NULL)
                        ? fail(error, "it is in use, or cannot be locked; stop the daemon first")
                        : rebuild(path, aside, copying, error);
    io_close(&lock);
    g_prefix_error(error, "cannot repair %s: ", database);
    return repaired;
}
