#include "client/launcher/capture.h"

#include <sys/mman.h>
#include <sys/wait.h>

enum { MOST_BYTES = 1 << 30 };

void capture_clear(Capture *capture) {
    g_clear_pointer(&capture->output, blob_unref);
    g_clear_pointer(&capture->errors, blob_unref);
}

static bool run(const char *path, char *const *arguments, char **environment, int output, int errors) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, path);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    GSpawnFlags flags =
        G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
    GPid child;
    int status;
    return g_spawn_async_with_fds(NULL, command, environment, flags, NULL, NULL, &child, -1, output, errors,
                                  NULL) &&
           waitpid(child, &status, 0) == child && g_spawn_check_wait_status(status, NULL);
}

static Blob *take_printed(int file, bool *is_whole) {
    Blob *printed = file < 0 ? NULL : blob_take_memory_file(file, MOST_BYTES);
    *is_whole &= printed != NULL;
    return printed ? printed : blob_copy("", 0);
}

bool capture_run(const char *path, char *const *arguments, char **environment, Capture *capture) {
    int output = memfd_create("stdout", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    int errors = memfd_create("stderr", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    bool succeeded = output >= 0 && errors >= 0 && run(path, arguments, environment, output, errors);
    capture->output = take_printed(output, &succeeded);
    capture->errors = take_printed(errors, &succeeded);
    return succeeded;
}
