/* irmill-tool-sandbox MEMORY FILE_BYTES PROGRAM [ARGUMENT]...
 *
 * Confines itself and becomes the program. That has only the memory files that it inherits, and stays one
 * process, so nothing is left to clean up once it has been killed. */
#include "server/jobs/confined_channel.h"
#include "server/jobs/programs/complaint.h"
#include "server/jobs/programs/confine.h"

#include <err.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { ARGUMENT_MEMORY = 1, ARGUMENT_FILE_BYTES, ARGUMENT_PROGRAM };

int main(int argc, char **argv) {
    /* The program does not get the channel, so a complaint is never its own. */
    if (argc <= ARGUMENT_PROGRAM || fcntl(CONFINED_CHANNEL, F_SETFD, FD_CLOEXEC) < 0)
        errx(2, "this program is started by irmilld");
    /* A service manager signals every process, but the daemon lets running jobs finish. */
    require(signal(SIGTERM, SIG_IGN) != SIG_ERR && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
                poll(&(struct pollfd){.fd = CONFINED_CHANNEL, .events = POLLRDHUP}, 1, 0) == 0,
            "follow the daemon");
    require(chdir("/") == 0 && dup2(TOOL_MESSAGES, STDOUT_FILENO) >= 0 &&
                dup2(TOOL_MESSAGES, STDERR_FILENO) >= 0,
            "keep its messages");
    confine(&(Confinement){.program = argv[ARGUMENT_PROGRAM],
                           .memory = g_ascii_strtoull(argv[ARGUMENT_MEMORY], NULL, 10),
                           .file_bytes = g_ascii_strtoull(argv[ARGUMENT_FILE_BYTES], NULL, 10)});
    /* Otherwise the program would say so, and that would pass for a fault of the module. */
    g_autofree char *output = g_strdup_printf(TOOL_FILE_FORMAT, TOOL_OUTPUT);
    require(open(output, O_WRONLY | O_CLOEXEC) >= 0, "open a memory file through /proc");
    execve(argv[ARGUMENT_PROGRAM], argv + ARGUMENT_PROGRAM, (char *[]){NULL});
    require(false, "start the program");
}
