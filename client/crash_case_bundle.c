#include "client/crash_case_bundle.h"

#include "client/files.h"
#include "schema/crash_bundle.h"
#include "support/io.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGEST_MEMBER = G_MAXINT, LARGEST_LISTING = 64 << 20 };

void bundle_clear(Bundle *bundle) {
    g_strfreev(bundle->members);
    g_free(bundle->root);
}

Problem *bundle_damaged(const Bundle *bundle, const char *name) {
    return problem_new(0, "unreadable", "'%s' is not a bundle, or is damaged: cannot read its %s",
                       bundle->path, name);
}

/* Through tar, since loading libarchive would slow the start of every command. Nothing reaches the disk.
 * It gives one member, or without one their names. *printed stays NULL if tar fails. */
static Problem *run_tar(const char *path, const char *member, Blob **printed) {
    int output = -1, status = -1;
    /* tar tells the compression of a named file, which a browser may have undone. */
    g_autofree char *local = g_strconcat(g_path_is_absolute(path) ? "" : "./", path, NULL);
    const char *listing[] = {"tar", "-tf", local, "--quoting-style=literal", NULL};
    const char *reading[] = {"tar", "-xOf", local, "--no-wildcards", "--no-unquote", "--", member, NULL};
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL;
    GPid tar = 0;
    g_autoptr(GError) error = NULL;
    if (!g_spawn_async_with_pipes_and_fds(NULL, member ? reading : listing, NULL, flags, NULL, NULL, -1, -1,
                                          -1, NULL, NULL, 0, &tar, NULL, &output, NULL, &error))
        return problem_new(0, "unreadable", "cannot unpack '%s': %s", path, error->message);
    g_autoptr(Blob) bytes = blob_read(output, member ? LARGEST_MEMBER : LARGEST_LISTING);
    io_close(&output);
    TEMP_FAILURE_RETRY(waitpid(tar, &status, 0));
    *printed = status == 0 ? g_steal_pointer(&bytes) : NULL;
    return NULL;
}

/* The record with the shortest path is the bundle's own: one of the request's files may have its name. */
static char *root_of(char *const *members) {
    const char *record = NULL;
    for (; *members; members++)
        if ((g_str_equal(*members, BUNDLE_RECORD) || g_str_has_suffix(*members, "/" BUNDLE_RECORD)) &&
            (!record || strlen(*members) < strlen(record)))
            record = *members;
    return record ? g_strndup(record, strlen(record) - strlen(BUNDLE_RECORD)) : NULL;
}

Problem *bundle_open(const char *path, Bundle *bundle) {
    *bundle = (Bundle){.path = path};
    g_autofree char *real = access(path, R_OK) == 0 ? realpath(path, NULL) : NULL;
    if (!real)
        return problem_new(0, "unreadable", "cannot read '%s': %s", path, g_strerror(errno));
    if (g_file_test(real, G_FILE_TEST_IS_DIR)) {
        bundle->root = g_strconcat(real, "/", NULL);
        return NULL;
    }
    g_autoptr(Blob) listing = NULL;
    Problem *problem = run_tar(path, NULL, &listing);
    g_autofree char *text = listing ? g_strndup(blob_bytes(listing), blob_size(listing)) : NULL;
    bundle->members = g_strsplit(text ? text : "", "\n", -1);
    bundle->root = root_of(bundle->members);
    return problem || bundle->root ? problem : bundle_damaged(bundle, BUNDLE_RECORD);
}

Problem *bundle_check_download(const Blob *archive) {
    int fd = blob_open(archive);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
    g_autoptr(Blob) listing = NULL;
    Problem *problem = run_tar(path, NULL, &listing);
    io_close(&fd);
    if (problem ||
        (listing && memmem(blob_bytes(listing), blob_size(listing), BUNDLE_RECORD, strlen(BUNDLE_RECORD))))
        return problem;
    return problem_new(0, "no_answer",
                       "the reply is not a whole bundle; something on its way has replaced or cut it");
}

bool bundle_holds(const Bundle *bundle, const char *name) {
    g_autofree char *member = g_strconcat(bundle->root, name, NULL);
    return bundle->members ? g_strv_contains((const char *const *)bundle->members, member)
                           : g_file_test(member, G_FILE_TEST_EXISTS);
}

/* A link among a stranger's files must not have one of the user's own uploaded. */
static bool leads_outside(const Bundle *bundle, const char *path) {
    g_autofree char *real = realpath(path, NULL);
    return real && !g_str_has_prefix(real, bundle->root);
}

Problem *bundle_read(const Bundle *bundle, const char *name, Blob **contents) {
    if (bundle->members) {
        g_autofree char *member = g_strconcat(bundle->root, name, NULL);
        Problem *problem = run_tar(bundle->path, member, contents);
        return problem || *contents ? problem : bundle_damaged(bundle, name);
    }
    g_autofree char *path = g_build_filename(bundle->path, name, NULL);
    if (g_str_has_prefix(name, BUNDLE_FILES "/") && leads_outside(bundle, path))
        return problem_new(0, "unreadable", "'%s' is a link that leads out of the bundle", path);
    return files_read(path, contents);
}
