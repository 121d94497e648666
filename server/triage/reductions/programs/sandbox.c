/* irmill-reduce-sandbox MEMORY FILE_BYTES TEST LLVM_REDUCE [OPTION]...
 *
 * Runs llvm-reduce confined to a new scratch folder, and stays outside as its keeper: once llvm-reduce ends
 * or the daemon's side of the channel closes, it kills every process in there and removes the folder. So the
 * daemon never opens anything in that folder, and nothing outlives it. It exits 0 if llvm-reduce did. */
#include "server/jobs/programs/complaint.h"
#include "server/jobs/programs/confine.h"
#include "server/triage/reductions/channel.h"
#include "support/io.h"

#include <err.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ARGUMENT_MEMORY = 1, ARGUMENT_FILE_BYTES, ARGUMENT_TEST, ARGUMENT_PROGRAM };

#define INPUT_NAME "input"

static void receive_input(void) {
    static Packet packet;
    int file = open(INPUT_NAME, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    require(file >= 0, "make a file in the scratch folder");
    while (packet.kind != PACKET_END) {
        ssize_t size = read(CONFINED_CHANNEL, &packet, sizeof packet);
        require(size > 0, "receive the module");
        require(io_write_all(file, packet.bytes, (size_t)size - 1), "write the module to the scratch folder");
    }
    require(close(file) == 0, "write the module to the scratch folder");
}

static void become_reducer(char **arguments, const char *folder, pid_t keeper) {
    require(setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == keeper,
            "follow the keeper");
    /* Its messages quote users' IR, which has no place in the log. */
    require(chdir(folder) == 0 && dup2(STDOUT_FILENO, STDERR_FILENO) >= 0, "enter the scratch folder");
    receive_input();
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)arguments + ARGUMENT_PROGRAM);
    g_strv_builder_add_many(builder, "--test", arguments[ARGUMENT_TEST], INPUT_NAME, NULL);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    g_autofree char *temporary_files = g_strconcat("TMPDIR=", folder, NULL);
    confine(&(Confinement){.folder = folder,
                           .program = command[0],
                           .test = arguments[ARGUMENT_TEST],
                           .memory = g_ascii_strtoull(arguments[ARGUMENT_MEMORY], NULL, 10),
                           .file_bytes = g_ascii_strtoull(arguments[ARGUMENT_FILE_BYTES], NULL, 10)});
    execve(command[0], command, (char *[]){temporary_files, NULL});
    require(false, "start llvm-reduce");
}

/* Returns whether llvm-reduce ended well, once none of its processes is left. */
static bool keep(pid_t reducer) {
    setpgid(reducer, reducer);
    struct pollfd watched[] = {{.fd = pidfd_open(reducer, 0), .events = POLLIN},
                               {.fd = CONFINED_CHANNEL, .events = POLLRDHUP}};
    if (watched[0].fd >= 0)
        TEMP_FAILURE_RETRY(poll(watched, G_N_ELEMENTS(watched), -1));
    kill(-reducer, SIGKILL);
    int status = 1;
    waitpid(reducer, &status, 0);
    while (wait(NULL) > 0)
        continue;
    /* A crash of its own is the module's doing, but these are not. */
    if (watched[0].fd < 0)
        complain("cannot watch llvm-reduce");
    else if (!watched[1].revents && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        complain("it was killed; the server may be short of memory");
    return status == 0;
}

static void remove_folder(const char *folder) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        unlink(path);
    }
    rmdir(folder);
}

int main(int argc, char **argv) {
    if (argc <= ARGUMENT_PROGRAM || fcntl(CONFINED_CHANNEL, F_GETFD) < 0)
        errx(2, "this program is started by irmilld");
    /* A service manager signals every process, and the daemon may go, but the keeper must stay to clean up.
     */
    require(signal(SIGTERM, SIG_IGN) != SIG_ERR && signal(SIGPIPE, SIG_IGN) != SIG_ERR &&
                prctl(PR_SET_CHILD_SUBREAPER, 1) == 0,
            "become the keeper");
    g_autofree char *folder = g_build_filename(g_get_tmp_dir(), "irmill-reduce-XXXXXX", NULL);
    require(g_mkdtemp(folder) != NULL, "make a scratch folder");
    pid_t keeper = getpid(), reducer = fork();
    if (reducer == 0)
        become_reducer(argv, folder, keeper);
    if (reducer < 0)
        complain("cannot start a process");
    bool ended_well = reducer > 0 && keep(reducer);
    remove_folder(folder);
    return ended_well ? 0 : 1;
}
