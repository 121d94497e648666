/* Stands in for ptxas and fatbinary. Its output is its arguments and then its inputs. It obeys the lines of an input
 * that start with "// DO ", and tries what its confinement forbids on the test's own files and process. */
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LONGEST_LINE = 4096, CHANNEL = 3, FAILED = 255 };

#define TRY(name, worked) (void)((worked) && printf("%s worked\n", name))

static const char *past(const char *text, const char *mark) {
    const char *found = strstr(text, mark);
    return found ? found + strlen(mark) : NULL;
}

static void try_forbidden(const char *outside, const char *input) {
    char of_parent[LONGEST_LINE];
    struct rlimit memory;
    (void)snprintf(of_parent, sizeof of_parent, "/proc/%d/fd/2", (int)strtol(past(outside, "#"), NULL, 10));
    TRY("input", open(input, O_RDONLY) >= 0);
    TRY("changing the input", write(open(input, O_WRONLY), "x", 1) == 1);
    TRY("read", open(outside, O_RDONLY) >= 0);
    TRY("write", open(outside, O_WRONLY) >= 0);
    TRY("remove", unlink(outside) == 0);
    TRY("the daemon's files", open(of_parent, O_WRONLY) >= 0);
    TRY("socket", socket(AF_UNIX, SOCK_STREAM, 0) >= 0);
    TRY("signal", kill(getpid(), 0) == 0);
    TRY("fork", fork() >= 0);
    TRY("memory", getrlimit(RLIMIT_AS, &memory) != 0 || memory.rlim_max == RLIM_INFINITY);
    TRY("environment", environ[0] != NULL);
}

static void obey(const char *order, const char *input, FILE *output) {
    int never = 0;
    if (past(order, "say "))
        (void)fprintf(stderr, "%s\n", past(order, "say "));
    else if (past(order, "try "))
        try_forbidden(past(order, "try "), input);
    else if (past(order, "fail"))
        _exit(FAILED);
    else if (past(order, "quit"))
        _exit(0);
    else if (past(order, "crash"))
        __builtin_trap();
    while (past(order, "wait"))
        syscall(SYS_futex, &never, FUTEX_WAIT, 0, NULL);
    while (past(order, "flood"))
        (void)fputs(order, output);
}

static void copy_input(const char *path, FILE *output, int obeys) {
    FILE *input = fopen(path, "r");
    for (char line[LONGEST_LINE]; input && fgets(line, sizeof line, input);) {
        (void)fputs(line, output);
        line[strcspn(line, "\n")] = '\0';
        if (obeys && past(line, "// DO "))
            obey(past(line, "// DO "), path, output);
    }
    if (input)
        (void)fclose(input);
}

int main(int argc, char **argv) {
    int is_ptxas = past(argv[0], "/ptxas") != NULL;
    if (write(CHANNEL, "c", 1) == 1)
        return FAILED;
    FILE *output = NULL;
    for (int i = 1; i < argc && !output; i++)
        if (past(argv[i], is_ptxas ? "--output-file=" : "--create="))
            output = fopen(past(argv[i], "="), "w");
    if (!output)
        return FAILED;
    for (int i = 1; i < argc; i++)
        (void)fprintf(output, "%s\n", argv[i]);
    for (int i = 1; i < argc; i++)
        if (is_ptxas ? *argv[i] == '/' : past(argv[i], ",file=") != NULL)
            copy_input(strchr(argv[i], '/'), output, is_ptxas);
    return fclose(output) ? FAILED : 0;
}
