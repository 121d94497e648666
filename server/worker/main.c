/* The warm process: it initialises LLVM once, then only forks. It never sees a request, so every job starts
 * from the same memory. It exits when the daemon closes the control socket, and its jobs die with it. */
#include "schema/job_protocol.h"
#include "server/worker/clang/clang.h"
#include "server/worker/compile/primed.h"
#include "server/worker/ext/ext.h"
#include "server/worker/job.h"
#include "server/worker/process/sandbox.h"
#include "server/worker/process/symbols.h"

#include <err.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

static char **primed_targets;
static gboolean is_unsandboxed;

static bool read_arguments(int argc, char **argv) {
    const GOptionEntry entries[] = {
        {&WORKER_UNSANDBOXED_FLAG[2], 0, 0, G_OPTION_ARG_NONE, &is_unsandboxed, NULL, NULL},
        {&WORKER_PRIME_FLAG[2], 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &primed_targets, NULL, NULL},
        {0}};
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, false);
    g_option_context_add_main_entries(context, entries, NULL);
    return g_option_context_parse(context, &argc, &argv, NULL) && argc == 1;
}

int main(int argc, char **argv) {
    if (!read_arguments(argc, argv) || fcntl(WORKER_CONTROL, F_GETFD) < 0)
        errx(2, "this program is started by irmilld");
    /* A runner outlives its job by a moment, and the system's first process may reap no orphans. */
    if (signal(SIGCHLD, SIG_IGN) == SIG_ERR || prctl(PR_SET_CHILD_SUBREAPER, 1))
        err(1, "cannot have jobs reaped");
    sandbox_prepare(!is_unsandboxed);
    symbols_load(clang_library_code ? clang_library_code() : NULL);
    ext_initialize();
    if (primed_targets)
        primed_prepare(primed_targets,
                       (char *[]){argv[0], is_unsandboxed ? WORKER_UNSANDBOXED_FLAG : NULL, NULL});

    pid_t worker = getpid();
    Descriptors descriptors;
    char shape;
    while (io_receive(WORKER_CONTROL, &shape, 1, &descriptors) > 0) {
        /* If the fork fails, the daemon sees the job's channel close. */
        if (descriptors.count == JOB_DESCRIPTOR_COUNT && fork() == 0)
            job_main(worker, (JobShape)shape, &descriptors);
        io_close_all(&descriptors);
    }
    return 0;
}
