/* Stands in for llvm-reduce, and tries what its confinement forbids on the test's own files and process.
 * Its first candidate lists what worked; then it waits, in two processes, to be killed. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ARGUMENT_FILE = 1, ARGUMENT_PID, ARGUMENT_TEST = 4 };

#define TRY(name, worked) (void)((worked) && dprintf(report, "%s\n", name))

int main(int argc, char **argv) {
    int report = open("report", O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    if (argc <= ARGUMENT_TEST || report < 0)
        return 1;
    const char *outside = argv[ARGUMENT_FILE];
    pid_t other = (pid_t)strtol(argv[ARGUMENT_PID], NULL, 10);
    struct rlimit memory;
    TRY("input", open("input", O_RDONLY) >= 0);
    TRY("read", open(outside, O_RDONLY) >= 0);
    TRY("write", open(outside, O_WRONLY) >= 0);
    TRY("truncate", truncate(outside, 0) == 0 || open(argv[0], O_RDONLY | O_TRUNC) >= 0);
    TRY("remove", unlink(outside) == 0);
    TRY("link", symlink(outside, "link") == 0 || link(outside, "link") == 0);
    TRY("folder", mkdir("folder", S_IRWXU) == 0);
    TRY("socket", socket(AF_UNIX, SOCK_STREAM, 0) >= 0 || socket(AF_INET, SOCK_STREAM, 0) >= 0);
    TRY("signal", kill(other, 0) == 0);
    TRY("ptrace", ptrace(PTRACE_SEIZE, other, NULL, NULL) == 0);
    TRY("group", setpgid(0, 0) == 0);
    TRY("memory", getrlimit(RLIMIT_AS, &memory) != 0 || memory.rlim_max == RLIM_INFINITY);
    TRY("environment", environ[1] != NULL);
    execv("/bin/true", argv);
    pid_t child = fork();
    if (child > 0) {
        dprintf(report, "%d %d\n", getpid(), child);
        if (fork() == 0)
            execl(argv[ARGUMENT_TEST], "test", "report", NULL);
    }
    /* The channel may close, and still it stays. */
    for (char byte;;)
        (void)!read(STDIN_FILENO, &byte, 1);
}
