#include "server/jobs/spawn.h"

#include "server/common/error.h"
#include "support/io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHANNEL = 3 };

/* Each goes by way of a number above them all, or it might replace one that has yet to move. */
static int add_descriptors(posix_spawn_file_actions_t *actions, const Spawn *spawn) {
    if (!spawn->file_count)
        return posix_spawn_file_actions_adddup2(actions, spawn->channel, CHANNEL);
    int count = 1 + spawn->file_count, above = MAX(spawn->channel + 1, CHANNEL + count), failure = 0;
    for (int i = 0; i < spawn->file_count; i++)
        above = MAX(above, spawn->files[i] + 1);
    for (int i = 0; i < count && !failure; i++)
        failure =
            posix_spawn_file_actions_adddup2(actions, i ? spawn->files[i - 1] : spawn->channel, above + i);
    for (int i = 0; i < count && !failure; i++)
        failure = posix_spawn_file_actions_adddup2(actions, above + i, CHANNEL + i);
    return failure;
}

pid_t spawn_start(const Spawn *spawn, GError **error) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int failure = add_descriptors(&files, spawn);
    failure =
        failure ? failure : posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    failure = failure ? failure : posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDOUT_FILENO);
    failure =
        failure ? failure : posix_spawn_file_actions_addclosefrom_np(&files, CHANNEL + 1 + spawn->file_count);

    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);

    pid_t child = -1;
    if (!failure)
        failure = posix_spawn(&child, spawn->arguments[0], &files, &attributes,
                              (char *const *)spawn->arguments, (char *const *)spawn->environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (failure)
        fail(error, "cannot start %s: %s", spawn->arguments[0], g_strerror(failure));
    return failure ? -1 : child;
}

bool spawn_resume(pid_t child) {
    siginfo_t change = {0};
    return waitid(P_PID, (id_t)child, &change, WSTOPPED | WNOHANG) == 0 && change.si_pid == child &&
           kill(child, SIGCONT) == 0;
}

int spawn_reap(pid_t child, int patience_ms) {
    spawn_resume(child);
    struct pollfd ended = {.fd = pidfd_open(child, 0), .events = POLLIN};
    if (ended.fd < 0 || TEMP_FAILURE_RETRY(poll(&ended, 1, patience_ms)) != 1)
        kill(child, SIGKILL);
    io_close(&ended.fd);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return status;
}

char *spawn_finish(pid_t child, int patience_ms) {
    int status = spawn_reap(child, patience_ms);
    return WIFSIGNALED(status) ? g_strdup_printf("was ended by signal %d", WTERMSIG(status))
                               : g_strdup_printf("exited with status %d", WEXITSTATUS(status));
}
