#include "client/files.h"

#include "client/terminal.h"
#include "support/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { LARGEST_INPUT_MIB = 2048, MOST_LINKS = 40 };

bool files_is_standard(const char *path) {
    return strcmp(path, "-") == 0;
}

size_t files_stem_length(const char *path) {
    const char *dot = strrchr(path, '.');
    bool has_suffix = dot && g_strv_contains((const char *[]){".ll", ".bc", ".mir", NULL}, dot);
    return has_suffix ? (size_t)(dot - path) : strlen(path);
}

Problem *files_make_folder(const char *path) {
    if (g_mkdir_with_parents(path, 0777) == 0)
        return NULL;
    return problem_new(0, "unwritable", "cannot create '%s': %s", path, g_strerror(errno));
}

bool files_are_same(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

Problem *files_read(const char *path, Blob **contents) {
    size_t limit = (size_t)LARGEST_INPUT_MIB << 20;
    *contents = files_is_standard(path) ? blob_read(STDIN_FILENO, limit) : blob_read_file(path, limit);
    return *contents ? NULL : problem_new(0, "unreadable", "cannot read '%s': %s", path, g_strerror(errno));
}

/* Where a chain of links ends, whether or not a file is there. NULL if it leads through /proc to a
 * descriptor. */
static char *follow_links(const char *start) {
    g_autofree char *path = g_strdup(start);
    for (int i = 0; i < MOST_LINKS; i++) {
        g_autofree char *target = g_file_read_link(path, NULL);
        if (!target)
            return g_steal_pointer(&path);
        g_autofree char *folder = g_path_get_dirname(path);
        struct statfs system;
        if (statfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
            break;
        g_free(path);
        path = g_path_is_absolute(target) ? g_strdup(target) : g_build_filename(folder, target, NULL);
    }
    return NULL;
}

/* The writers return 0 or an errno. */
static int write_and_close(int fd, const Blob *contents) {
    if (fd < 0)
        return errno;
    int error = io_write_all(fd, blob_bytes(contents), blob_size(contents)) ? 0 : errno;
    return close(fd) != 0 && !error ? errno : error;
}

static int write_in_place(const char *path, const Blob *contents) {
    int fd = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    FILE *terminal = fd >= 0 && isatty(fd) ? fdopen(fd, "a") : NULL;
    if (!terminal)
        return write_and_close(fd, contents);
    terminal_write(terminal, blob_bytes(contents), blob_size(contents));
    return fclose(terminal) == 0 ? 0 : errno;
}

/* Not g_file_set_contents, whose fsync takes longer than most compiles. */
static int replace(const char *path, const struct stat *old, const Blob *contents) {
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *temporary = g_build_filename(folder, ".irmill-XXXXXX", NULL);
    /* Ctrl-C waits, so that it leaves no temporary file. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, old ? 0600 : 0666);
    if (fd >= 0 && old)
        fchmod(fd, old->st_mode & ACCESSPERMS);
    int error = write_and_close(fd, contents);
    if (!error && rename(temporary, path) != 0)
        error = errno;
    if (error && fd >= 0)
        unlink(temporary);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return error;
}

Problem *files_write(const char *path, const Blob *contents) {
    if (files_is_standard(path)) {
        terminal_write_data(blob_bytes(contents), blob_size(contents));
        return NULL; /* main checks stdout for errors */
    }
    struct stat old;
    bool exists = stat(path, &old) == 0;
    g_autofree char *target = exists && !S_ISREG(old.st_mode) ? NULL : follow_links(path);
    int error = target ? replace(target, exists ? &old : NULL, contents) : write_in_place(path, contents);
    return error ? problem_new(0, "unwritable", "cannot write '%s': %s", path, g_strerror(error)) : NULL;
}
