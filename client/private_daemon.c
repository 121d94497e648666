#include "client/private_daemon.h"

#include "client/terminal.h"
#include "client/user_folders.h"
#include "support/io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { START_PATIENCE_MS = 30000, POLL_MS = 5 };

#define IDLE_EXIT_MS "600000"

bool private_daemon_is_allowed(void) {
    return g_strcmp0(g_getenv("IRMILL_AUTOSTART"), "0") != 0;
}

static Problem *cannot_start(const char *reason) {
    return problem_with_hint(
        problem_new(0, "no_answer", "no server is running, and a private one does not start: %s", reason),
        g_strdup("name a server with --server or IRMILL_SERVER"));
}

static bool is_listening(const struct sockaddr_un *address) {
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listening = probe >= 0 && (connect(probe, (const struct sockaddr *)address, sizeof *address) == 0 ||
                                    errno == EAGAIN);
    io_close(&probe);
    return listening;
}

static char *find_daemon(void) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "");
    g_autofree char *beside = g_build_filename(folder, "irmilld", NULL);
    return g_file_test(beside, G_FILE_TEST_IS_EXECUTABLE) ? g_steal_pointer(&beside) : g_strdup("irmilld");
}

/* So that the build's Ctrl-C, or its end, does not take the daemon along. */
static void leave_session(G_GNUC_UNUSED void *data) {
    setsid();
}

/* Its socket is open to this user alone, so it needs no token, and no settings that are meant for a team. */
static GStrv daemon_environment(void) {
    static const char *const withheld[] = {"IRMILL_TOKEN",   "IRMILLD_CONFIG",       "IRMILLD_TOKENS",
                                           "IRMILLD_PUBLIC", "IRMILLD_ALLOW_REMOTE", "IRMILLD_TLS_CERT",
                                           "IRMILLD_TLS_KEY"};
    GStrv environment = g_environ_setenv(g_get_environ(), "IRMILLD_IDLE_EXIT_MS", IDLE_EXIT_MS, false);
    for (size_t i = 0; i < G_N_ELEMENTS(withheld); i++)
        environment = g_environ_unsetenv(environment, withheld[i]);
    return environment;
}

/* Its stdout is a pipe that it never writes to, which tells when it has exited. GLib forks twice, so it is no
 * child of ours, and closes all other descriptors. */
static bool spawn(const char *address, const char *log_path, int *lifeline, GError **error) {
    g_autofree char *program = find_daemon(), *database = user_state_file("private.db");
    g_auto(GStrv) environment = daemon_environment();
    const char *const command[] = {program, "--listen", address, "--db", database, NULL};
    int log = user_make_folder_for(log_path)
                  ? open(log_path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600)
                  : -1;
    if (log < 0) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "%s: %s", log_path, g_strerror(errno));
        return false;
    }
    bool spawned = g_spawn_async_with_pipes_and_fds(
        "/", command, (const char *const *)environment, G_SPAWN_SEARCH_PATH | G_SPAWN_STDIN_FROM_DEV_NULL,
        leave_session, NULL, -1, -1, log, NULL, NULL, 0, NULL, NULL, lifeline, NULL, error);
    io_close(&log);
    return spawned;
}

static Problem *start(const char *address) {
    g_autofree char *log_path = user_state_file("private.log"), *log = NULL;
    g_autoptr(GError) error = NULL;
    struct pollfd lifeline = {.fd = -1, .events = POLLIN};
    if (!spawn(address, log_path, &lifeline.fd, &error))
        return cannot_start(error->message);
    bool is_ready = false, has_exited = false;
    for (int waited = 0; !is_ready && !has_exited && waited < START_PATIENCE_MS; waited += POLL_MS) {
        has_exited = poll(&lifeline, 1, POLL_MS) > 0;
        g_clear_pointer(&log, g_free);
        is_ready = g_file_get_contents(log_path, &log, NULL, NULL) && strstr(log, "listening on");
    }
    io_close(&lifeline.fd);
    if (!is_ready)
        return cannot_start(log && *log ? g_strstrip(log) : "it says nothing");
    terminal_print(
        stderr,
        "irmill: started a private server on %s, which exits when idle (IRMILL_AUTOSTART=0 turns this off)\n",
        address);
    return NULL;
}

static bool lock_within_patience(int lock) {
    for (int waited = 0; waited < 2 * START_PATIENCE_MS; waited += POLL_MS) {
        if (flock(lock, LOCK_EX | LOCK_NB) == 0)
            return true;
        if (errno != EWOULDBLOCK)
            return false;
        g_usleep(POLL_MS * G_TIME_SPAN_MILLISECOND);
    }
    return false;
}

Problem *private_daemon_ensure(char **address) {
    g_autofree char *path = user_runtime_file("private.sock"), *lock_path = user_runtime_file("private.lock");
    struct sockaddr_un socket_address = {.sun_family = AF_UNIX};
    g_strlcpy(socket_address.sun_path, path, sizeof socket_address.sun_path);
    *address = g_strconcat("unix:", path, NULL);
    if (is_listening(&socket_address))
        return NULL;
    int lock = user_make_folder_for(lock_path) ? open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    g_autofree char *fault = lock < 0 || !lock_within_patience(lock)
                                 ? g_strdup_printf("%s: %s", lock_path, g_strerror(errno))
                                 : NULL;
    Problem *problem = fault ? cannot_start(fault) : is_listening(&socket_address) ? NULL : start(*address);
    io_close(&lock);
    return problem;
}
