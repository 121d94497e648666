#include "client/launcher/capture.h"

#include "support/io.h"

#include <sys/mman.h>
#include <sys/wait.h>

enum { MOST_BYTES = 1 << 30 };

void capture_clear(Capture *capture) {
    g_clear_pointer(&capture->output, blob_unref);
    g_clear_pointer(&capture->errors, blob_unref);
}

static bool run(const char *path, char *const *arguments, int output, int errors) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, path);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    GSpawnFlags flags =
        G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
    GPid child;
    int status;
    return g_spawn_async_with_fds(NULL, command, NULL, flags, NULL, NULL, &child, -1, output, errors, NULL) &&
           waitpid(child, &status, 0) == child && g_spawn_check_wait_status(status, NULL);
}

bool capture_run(const char *path, char *const *arguments, Capture *capture) {
    int output = memfd_create("stdout", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    int errors = memfd_create("stderr", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (output < 0 || errors < 0 || !run(path, arguments, output, errors)) {
        io_close(&output);
        io_close(&errors);
        return false;
    }
    capture->output = blob_take_memory_file(output, MOST_BYTES);
    capture->errors = blob_take_memory_file(errors, MOST_BYTES);
    return capture->output && capture->errors;
}
