#include "server/jobs/programs/confine.h"

#include "server/jobs/programs/complaint.h"
#include "support/privileges.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 64 };

/* Every right of Landlock's first version. */
#define ALL_RIGHTS ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1)
#define READ LANDLOCK_ACCESS_FS_READ_FILE
#define RUN (READ | LANDLOCK_ACCESS_FS_EXECUTE)
/* Plain files only: no links, folders or devices. */
#define SCRATCH                                                                                              \
    (READ | LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE)

/* All other calls fail with EPERM: among them those for sockets, ptrace, signals and process groups. */
static const int allowed_calls[] = {
    /* Memory. */
    SCMP_SYS(brk), SCMP_SYS(mmap), SCMP_SYS(mprotect), SCMP_SYS(mremap), SCMP_SYS(munmap), SCMP_SYS(madvise),
    SCMP_SYS(futex), SCMP_SYS(sysinfo),
    /* Files, as far as Landlock lets it. */
    SCMP_SYS(read), SCMP_SYS(pread64), SCMP_SYS(write), SCMP_SYS(writev), SCMP_SYS(lseek), SCMP_SYS(close),
    SCMP_SYS(fstat), SCMP_SYS(newfstatat), SCMP_SYS(access), SCMP_SYS(faccessat), SCMP_SYS(readlink),
    SCMP_SYS(readlinkat), SCMP_SYS(getcwd), SCMP_SYS(unlink), SCMP_SYS(unlinkat), SCMP_SYS(dup2),
    SCMP_SYS(dup3),
    /* Starting and ending. */
    SCMP_SYS(execve), SCMP_SYS(wait4), SCMP_SYS(exit), SCMP_SYS(exit_group), SCMP_SYS(arch_prctl),
    SCMP_SYS(set_tid_address), SCMP_SYS(set_robust_list), SCMP_SYS(rseq), SCMP_SYS(getrandom),
    SCMP_SYS(getpid), SCMP_SYS(clock_gettime), SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn), SCMP_SYS(sigaltstack), SCMP_SYS(sched_get_priority_max),
    SCMP_SYS(sched_get_priority_min)};

static const struct {
    int call;
    struct scmp_arg_cmp condition;
} conditional_calls[] = {
    {SCMP_SYS(prlimit64), {0, SCMP_CMP_EQ, 0, 0}},
    /* As fork and posix_spawn call it: no namespaces. */
    {SCMP_SYS(clone),
     {0, SCMP_CMP_MASKED_EQ,
      ~(uint64_t)(CSIGNAL | CLONE_VM | CLONE_VFORK | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID), 0}},
    /* Landlock would let it truncate a file while it opens it for reading. */
    {SCMP_SYS(openat), {2, SCMP_CMP_MASKED_EQ, O_TRUNC, 0}},
    {SCMP_SYS(openat), {2, SCMP_CMP_MASKED_EQ, O_ACCMODE, O_WRONLY}},
    {SCMP_SYS(openat), {2, SCMP_CMP_MASKED_EQ, O_ACCMODE, O_RDWR}},
};

static bool allow_path(int rules, const char *path, uint64_t rights) {
    struct landlock_path_beneath_attr rule = {rights, open(path, O_PATH | O_CLOEXEC)};
    return rule.parent_fd >= 0 &&
           syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0 &&
           close(rule.parent_fd) == 0;
}

/* The dynamic loader lists them, as "NAME => PATH (ADDRESS)", and itself as "PATH (ADDRESS)". */
static bool allow_libraries(int rules, const char *program) {
    g_autofree char *listing = NULL;
    if (!g_spawn_sync(NULL, (char *[]){(char *)program, "--version", NULL},
                      (char *[]){"LD_TRACE_LOADED_OBJECTS=1", NULL}, G_SPAWN_DEFAULT, NULL, NULL, &listing,
                      NULL, NULL, NULL))
        return false;
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *path = strchr(*line, '/'), *address = path ? g_strrstr(path, " (0x") : NULL;
        if (!address)
            continue;
        *address = '\0';
        if (!allow_path(rules, path, strstr(*line, " => ") ? READ : RUN))
            return false;
    }
    return allow_path(rules, "/etc/ld.so.cache", READ);
}

static void restrict_files(const Confinement *confinement) {
    struct landlock_ruleset_attr handled = {.handled_access_fs = ALL_RIGHTS};
    int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    require(rules >= 0, "use Landlock, which the server's kernel must have enabled");
    require(!confinement->folder || allow_path(rules, confinement->folder, SCRATCH),
            "open the scratch folder");
    require(!confinement->test || allow_path(rules, confinement->test, RUN), "open the test");
    require(allow_path(rules, confinement->program, RUN) && allow_libraries(rules, confinement->program),
            "open the program and its libraries");
    require(syscall(SYS_landlock_restrict_self, rules, 0) == 0 && close(rules) == 0, "apply Landlock");
}

static void restrict_calls(bool may_fork) {
    scmp_filter_ctx rules = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    /* A filter cannot see the flags of clone3. Told that there is none, the C library uses clone. */
    int failure = rules ? seccomp_rule_add(rules, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0) : -ENOMEM;
    for (size_t i = 0; i < G_N_ELEMENTS(allowed_calls) && !failure; i++)
        failure = seccomp_rule_add(rules, SCMP_ACT_ALLOW, allowed_calls[i], 0);
    for (size_t i = 0; i < G_N_ELEMENTS(conditional_calls) && !failure; i++)
        if (may_fork || conditional_calls[i].call != SCMP_SYS(clone))
            failure = seccomp_rule_add_array(rules, SCMP_ACT_ALLOW, conditional_calls[i].call, 1,
                                             &conditional_calls[i].condition);
    errno = -(failure ? failure : seccomp_load(rules));
    require(errno == 0, "install the seccomp filter");
    seccomp_release(rules);
}

void confine(const Confinement *confinement) {
    require(privileges_limit(RLIMIT_CORE, 0) && privileges_limit(RLIMIT_NOFILE, MOST_DESCRIPTORS) &&
                privileges_limit(RLIMIT_AS, confinement->memory) &&
                privileges_limit(RLIMIT_FSIZE, confinement->file_bytes),
            "set limits");
    require(privileges_drop(), "give up privileges");
    restrict_files(confinement);
    restrict_calls(confinement->test != NULL);
}
