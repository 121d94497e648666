#include "server/jobs/confined.h"

#include "server/common/log.h"
#include "server/jobs/spawn.h"
#include "support/io.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* The address space that ptxas takes before it reads anything, and some to spare. */
enum { LOADED_PROGRAM_MB = 128, LOADER_FAILURE_STATUS = 127 };

/* The daemon's descriptors, by the numbers that they have in the program. -1 where there is none. */
typedef struct {
    int own_end;
    int of[TOOL_FIRST_INPUT + MOST_TOOL_INPUTS];
} Files;

static void files_clear(Files *files) {
    io_close(&files->own_end);
    for (size_t i = 0; i < G_N_ELEMENTS(files->of); i++)
        io_close(&files->of[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Files, files_clear)

void confined_end_clear(ConfinedEnd *end) {
    blob_unref(end->output);
    blob_unref(end->messages);
}

/* False, with errno, on failure. */
static bool open_files(Files *files, const GPtrArray *inputs) {
    int ends[2] = {-1, -1};
    memset(files->of, -1, sizeof files->of);
    bool opened = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
    files->own_end = ends[0];
    files->of[CONFINED_CHANNEL] = ends[1];
    for (int i = TOOL_MESSAGES; opened && i < TOOL_FIRST_INPUT + (int)inputs->len; i++) {
        files->of[i] = i < TOOL_FIRST_INPUT ? memfd_create("irmill-tool", MFD_CLOEXEC | MFD_ALLOW_SEALING)
                                            : blob_open(inputs->pdata[i - TOOL_FIRST_INPUT]);
        opened = files->of[i] >= 0;
    }
    return opened;
}

static pid_t start(const ConfinedOrder *order, const Files *files) {
    g_autofree char *memory =
        g_strdup_printf("%" G_GINT64_FORMAT, (order->memory_mb + LOADED_PROGRAM_MB) << 20);
    g_autofree char *file_bytes = g_strdup_printf("%zu", order->output_limit);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, order->sandbox, memory, file_bytes, order->program, NULL);
    g_strv_builder_addv(builder, (const char **)order->arguments);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    const Spawn spawn = {.arguments = (const char **)arguments,
                         .environment = (const char *[]){NULL},
                         .channel = files->of[CONFINED_CHANNEL],
                         .files = &files->of[TOOL_MESSAGES],
                         .file_count = TOOL_FIRST_INPUT - TOOL_MESSAGES + (int)order->inputs->len};
    g_autoptr(GError) error = NULL;
    pid_t child = spawn_start(&spawn, &error);
    if (child < 0)
        log_line("%s", error->message);
    return child;
}

static Problem *lost(const ConfinedOrder *order, const char *reason) {
    return problem_new(503, "job_lost", "the job of %s was lost: %s", order->name, reason);
}

static Problem *await(const ConfinedOrder *order, pid_t child, ConfinedEnd *end) {
    struct pollfd watched[] = {{.fd = pidfd_open(child, 0), .events = POLLIN},
                               {.fd = order->cancel_fd, .events = POLLIN}};
    int ready = watched[0].fd < 0
                    ? -1
                    : (int)TEMP_FAILURE_RETRY(poll(watched, G_N_ELEMENTS(watched), (int)order->timeout_ms));
    Problem *problem = ready < 0                      ? lost(order, g_strerror(errno))
                       : ready && !watched[0].revents ? problem_new(503, "cancelled", "the job was cancelled")
                                                      : NULL;
    io_close(&watched[0].fd);
    end->timed_out = ready == 0;
    end->status = spawn_reap(child, 0);
    return problem;
}

static Problem *cannot_run(const ConfinedOrder *order, const char *reason) {
    return problem_new(501, "cannot_run_tool", "the server cannot run %s: %s", order->name, reason);
}

/* What is the server's fault, or a limit's, and so must not be stored as the result. */
static Problem *find_fault(const ConfinedOrder *order, const Files *files, const ConfinedEnd *end) {
    char complaint[LONGEST_COMPLAINT + 1] = "";
    if (recv(files->own_end, complaint, LONGEST_COMPLAINT, MSG_DONTWAIT) > 0)
        return cannot_run(order, complaint + 1);
    if (WIFEXITED(end->status) && WEXITSTATUS(end->status) == LOADER_FAILURE_STATUS)
        return cannot_run(order, "a shared library of it cannot be loaded");
    int signal = WIFSIGNALED(end->status) ? WTERMSIG(end->status) : 0;
    if (signal == SIGXFSZ)
        return problem_new(400, "output_too_large", "%s writes more than the server's limit of %zu bytes",
                           order->name, order->output_limit);
    return signal == SIGKILL && !end->timed_out
               ? lost(order, "it was killed; the server may be short of memory")
               : NULL;
}

Problem *confined_run(const ConfinedOrder *order, ConfinedEnd *end) {
    g_auto(Files) files;
    if (!open_files(&files, order->inputs))
        return lost(order, g_strerror(errno));
    pid_t child = start(order, &files);
    if (child < 0)
        return lost(order, TOOL_SANDBOX_PROGRAM " does not start");
    Problem *problem = await(order, child, end);
    problem = problem ? problem : find_fault(order, &files, end);
    if (problem)
        return problem;
    end->output = blob_take_memory_file(g_steal_fd(&files.of[TOOL_OUTPUT]), order->output_limit);
    if (end->output)
        end->messages = blob_take_memory_file(g_steal_fd(&files.of[TOOL_MESSAGES]), order->output_limit);
    return end->messages ? NULL : lost(order, g_strerror(errno));
}
