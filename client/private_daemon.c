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
#define DATABASE "private.db"
#define LOG "private.log"
#define ANNOUNCEMENT "listening on unix:"

bool private_daemon_is_allowed(void) {
    return g_strcmp0(g_getenv("IRMILL_AUTOSTART"), "0") != 0;
}

static Problem *cannot_start(const char *reason) {
    return problem_with_hint(
        problem_new(0, "no_answer", "no server is running, and a private one does not start: %s", reason),
        g_strdup("name a server with --server or IRMILL_SERVER"));
}

static bool is_listening(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listening = probe >= 0 && (connect(probe, (const struct sockaddr *)&address, sizeof address) == 0 ||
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
    g_autofree char *program = find_daemon(), *database = user_state_file(DATABASE);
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
    g_autofree char *log_path = user_state_file(LOG), *log = NULL;
    g_autoptr(GError) error = NULL;
    struct pollfd lifeline = {.fd = -1, .events = POLLIN};
    if (!spawn(address, log_path, &lifeline.fd, &error))
        return cannot_start(error->message);
    bool is_ready = false, has_exited = false;
    for (int waited = 0; !is_ready && !has_exited && waited < START_PATIENCE_MS; waited += POLL_MS) {
        has_exited = poll(&lifeline, 1, POLL_MS) > 0;
        g_clear_pointer(&log, g_free);
        is_ready = g_file_get_contents(log_path, &log, NULL, NULL) && strstr(log, ANNOUNCEMENT);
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

/* Where the last daemon said that it listens, which under cron or ssh may be another folder than ours. Or
 * NULL. */
static char *announced_socket(void) {
    enum { START_OF_LOG = 8192 };
    g_autofree char *path = user_state_file(LOG);
    char start[START_OF_LOG] = "";
    int log = open(path, O_RDONLY | O_CLOEXEC);
    const char *found =
        log >= 0 && read(log, start, sizeof start - 1) > 0 ? strstr(start, ANNOUNCEMENT) : NULL;
    io_close(&log);
    GString *socket = found ? g_string_new(NULL) : NULL;
    /* The log writes other bytes than ASCII's as \xNN. */
    for (const char *at = found ? found + strlen(ANNOUNCEMENT) : ""; *at && *at != '\n'; at++) {
        bool is_escape = g_str_has_prefix(at, "\\x") && g_ascii_isxdigit(at[2]) && g_ascii_isxdigit(at[3]);
        g_string_append_c(
            socket, is_escape ? (char)(g_ascii_xdigit_value(at[2]) << 4 | g_ascii_xdigit_value(at[3])) : *at);
        at += is_escape ? strlen("xNN") : 0;
    }
    return socket ? g_string_free(socket, false) : NULL;
}

static bool is_database_held(void) {
    g_autofree char *database = user_state_file(DATABASE), *real = realpath(database, NULL);
    g_autofree char *path = g_strconcat(real ? real : database, ".lock", NULL);
    int lock = open(path, O_RDONLY | O_CLOEXEC);
    bool is_held = lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    io_close(&lock);
    return is_held;
}

/* A daemon that has the database either listens somewhere, or is on its way out. */
static Problem *find_or_start(const char *own_socket, char **address) {
    g_autofree char *elsewhere = announced_socket();
    for (int waited = 0; is_database_held(); waited += POLL_MS) {
        if (is_listening(own_socket))
            return NULL;
        if (elsewhere && is_listening(elsewhere)) {
            g_free(*address);
            *address = g_strconcat("unix:", elsewhere, NULL);
            return NULL;
        }
        if (waited >= START_PATIENCE_MS)
            return cannot_start("the last one still has its database, and cannot be reached");
        g_usleep(POLL_MS * G_TIME_SPAN_MILLISECOND);
    }
    return is_listening(own_socket) ? NULL : start(*address);
}

Problem *private_daemon_ensure(char **address) {
    /* The lock lies with the database, since the runtime folder differs from one login to the next. */
    g_autofree char *path = user_runtime_file("private.sock"), *lock_path = user_state_file("private.lock");
    *address = g_strconcat("unix:", path, NULL);
    if (is_listening(path))
        return NULL;
    int lock = user_make_folder_for(lock_path) && user_make_folder_for(path)
                   ? open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)
                   : -1;
    g_autofree char *fault = lock < 0 || !lock_within_patience(lock)
                                 ? g_strdup_printf("%s: %s", lock_path, g_strerror(errno))
                                 : NULL;
    Problem *problem = fault ? cannot_start(fault) : find_or_start(path, address);
    io_close(&lock);
    return problem;
}
