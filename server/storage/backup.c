#include "server/storage/backup.h"

#include "server/storage/migrations.h"
#include "support/io.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* One read transaction, which under WAL holds up no writer. */
static bool copy_into(Connection *source, const char *empty_file, GError **error) {
    g_auto(Query) query = query_start(source, "VACUUM INTO ?");
    query_bind_text(&query, empty_file);
    return query_finish(&query, error);
}

static bool copy_database(const char *database, const char *empty_file, GError **error) {
    /* Both are made absolute, so that SQLite takes neither for a URI. */
    g_autofree char *from = realpath(database, NULL);
    g_autofree char *to = from ? realpath(empty_file, NULL) : NULL;
    if (!to)
        return fail(error, "cannot find the database: %s", g_strerror(errno));
    Connection *source = connection_open(from, CONNECTION_READER, error);
    bool copied = source && migrations_check(source, error) && copy_into(source, to, error);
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

static bool write_and_publish(const char *database, const char *destination, GError **error) {
    if (g_file_test(destination, G_FILE_TEST_EXISTS))
        return fail(error, "that file exists, and a backup replaces none");
    g_autofree char *partial = g_strconcat(destination, ".partial-XXXXXX", NULL);
    int fd = g_mkstemp_full(partial, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail(error, "cannot create a file there: %s", g_strerror(errno));
    bool written = copy_database(database, partial, error) &&
                   ((fsync(fd) == 0 && link(partial, destination) == 0 && sync_folder_of(destination)) ||
                    fail(error, "%s", g_strerror(errno)));
    unlink(partial);
    io_close(&fd);
    return written;
}

bool backup_write(const char *database, const char *destination, GError **error) {
    bool written = write_and_publish(database, destination, error);
    g_prefix_error(error, "cannot back up %s to %s: ", database, destination);
    return written;
}
