/* The warm process: it initialises LLVM once, then only forks. It never sees a request, so every job starts
 * from the same memory. It exits when the daemon closes the control socket, and its jobs die with it. */
#include "schema/job_protocol.h"
#include "server/worker/ext/ext.h"
#include "server/worker/job.h"
#include "server/worker/primed.h"
#include "server/worker/sandbox.h"
#include "server/worker/symbols.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    bool sandboxed = argc == 1;
    if ((!sandboxed && strcmp(argv[1], WORKER_UNSANDBOXED_FLAG) != 0) || fcntl(WORKER_CONTROL, F_GETFD) < 0)
        errx(2, "this program is started by irmilld");
    if (signal(SIGCHLD, SIG_IGN) == SIG_ERR)
        err(1, "cannot have jobs reaped");
    sandbox_prepare(sandboxed);
    symbols_load();
    ext_initialize();

    pid_t worker = getpid();
    static TargetProfile profile;
    Descriptors descriptors;
    for (ssize_t size; (size = io_receive(WORKER_CONTROL, &profile, sizeof profile, &descriptors)) > 0;) {
        if (size == sizeof profile)
            primed_add(&profile);
        /* If the fork fails, the daemon sees the job's channel close. */
        if (descriptors.count == JOB_DESCRIPTOR_COUNT && fork() == 0)
            job_main(worker, &descriptors);
        io_close_all(&descriptors);
    }
    return 0;
}
