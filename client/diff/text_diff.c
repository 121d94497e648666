#include "client/diff/text_diff.h"

#include "support/io.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGEST_DIFFERENCE_MIB = 256 };

static Problem *run_diff(const char *const labels[2], const int files[2], Blob **difference) {
    const char *command[] = {"diff",    "--unified", "--text",    "--label",   labels[0],
                             "--label", labels[1],   "/dev/fd/3", "/dev/fd/4", NULL};
    GPid child = 0;
    int output = -1, status = -1;
    g_autoptr(GError) error = NULL;
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, -1, -1, -1,
            files, (const int[]){3, 4}, 2, &child, NULL, &output, NULL, &error))
        return problem_new(0, "no_diff", "cannot run diff: %s", error->message);
    g_autoptr(Blob) printed = blob_read(output, (size_t)LARGEST_DIFFERENCE_MIB << 20);
    io_close(&output);
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (!printed)
        return problem_new(0, "no_diff", "the difference is larger than %d MiB", LARGEST_DIFFERENCE_MIB);
    if (!WIFEXITED(status) || WEXITSTATUS(status) > 1)
        return problem_new(0, "no_diff", "diff failed");
    *difference = g_steal_pointer(&printed);
    return NULL;
}

Problem *text_diff(const char *const labels[2], const Blob *const texts[2], Blob **difference) {
    g_autoptr(Blob) empty = blob_copy("", 0);
    int files[] = {blob_open(texts[0] ? texts[0] : empty), blob_open(texts[1] ? texts[1] : empty)};
    Problem *problem = files[0] < 0 || files[1] < 0
                           ? problem_new(0, "no_diff", "cannot hand the texts to diff: %s", g_strerror(errno))
                           : run_diff(labels, files, difference);
    io_close(&files[0]);
    io_close(&files[1]);
    return problem ? problem_with_hint(problem, g_strdup("--brief leaves the text out")) : NULL;
}
