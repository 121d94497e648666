#include "server/worker/process/sandbox.h"

#include "schema/job_protocol.h"
#include "server/worker/process/file_calls.h"
#include "support/privileges.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* The usual `ulimit -s`, so that the input which overflows the stack of opt and llc overflows ours. */
enum { STACK_BYTES = 8 << 20, STACK_GUARD_BYTES = 1 << 20, MOST_FILTER_STEPS = 512, MOST_DESCRIPTORS = 64 };

/* Stands for the job's pid until there is one. It is above any real pid. */
#define OWN_PID 0x70696421U

// clang-format off
#define ALWAYS(call) {SCMP_SYS(call), 0, {{0}}}
#define ONLY_IF(call, ...) {SCMP_SYS(call), 1, {{__VA_ARGS__}}}
// clang-format on

/* The calls of file_calls.c never reach the kernel. Everything else fails with EPERM, since being killed
 * would look like a crash. No call here takes a path or an address, or makes a descriptor or a process.
 * Signal handlers cannot be changed, or LLVM would put its own in their place when it writes a file. */
static const struct {
    int call;
    unsigned condition_count;
    struct scmp_arg_cmp conditions[2];
} allowed_calls[] = {
    /* Memory: private, so that it ends with the process. */
    ALWAYS(brk),
    ONLY_IF(mmap, 3, SCMP_CMP_MASKED_EQ, MAP_SHARED | MAP_ANONYMOUS, MAP_ANONYMOUS),
    {SCMP_SYS(mmap),
     2,
     {{3, SCMP_CMP_MASKED_EQ, MAP_SHARED | MAP_ANONYMOUS, 0}, {4, SCMP_CMP_LT, MOST_DESCRIPTORS, 0}}},
    ALWAYS(mprotect),
    ALWAYS(mremap),
    ALWAYS(munmap),
    ALWAYS(madvise),
    ALWAYS(futex),
    ALWAYS(sysinfo),
    /* The job's own descriptors. */
    ONLY_IF(recvmsg, 0, SCMP_CMP_EQ, JOB_CHANNEL, 0),
    ONLY_IF(recvmsg, 0, SCMP_CMP_EQ, RUNNER_SOCKET, 0),
    ONLY_IF(write, 0, SCMP_CMP_LE, JOB_OUTPUT, 0),
    ONLY_IF(writev, 0, SCMP_CMP_LE, JOB_OUTPUT, 0),
    ALWAYS(poll),
    ONLY_IF(close, 0, SCMP_CMP_LT, MOST_DESCRIPTORS, 0),
    /* Without privileges, its limits can only go down. */
    ONLY_IF(prlimit64, 0, SCMP_CMP_EQ, 0, 0),
    /* Timings. */
    ALWAYS(clock_gettime),
    ALWAYS(getrusage),
    /* Failing and ending. */
    ALWAYS(getpid),
    ALWAYS(gettid),
    ONLY_IF(tgkill, 0, SCMP_CMP_EQ, OWN_PID, 0),
    ALWAYS(rt_sigprocmask),
    ALWAYS(rt_sigreturn),
    ALWAYS(exit_group),
};

static struct sock_filter filter_steps[MOST_FILTER_STEPS];
static struct sock_fprog filter = {.filter = filter_steps};
static uintptr_t stack_top;
static uint64_t mapped_before_work;

static void require(bool held, const char *step) {
    if (!held) {
        warn("cannot %s", step);
        _exit(1);
    }
}

static void add_rule(scmp_filter_ctx rules, uint32_t action, int call, unsigned condition_count,
                     const struct scmp_arg_cmp *conditions) {
    errno = -seccomp_rule_add_array(rules, action, call, condition_count, conditions);
    require(errno == 0, "add to the seccomp filter");
}

static void add_file_rule(scmp_filter_ctx rules, uint32_t action, int call, int descriptor_argument) {
    const struct scmp_arg_cmp is_ours = {(unsigned)descriptor_argument, SCMP_CMP_MASKED_EQ,
                                         FILE_DESCRIPTOR_MASK, FILE_DESCRIPTOR_BASE};
    add_rule(rules, action, call, descriptor_argument != TAKES_A_PATH, &is_ours);
}

static void compile_filter(void) {
    scmp_filter_ctx rules = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    require(rules != NULL, "start a seccomp filter");
    for (size_t i = 0; i < G_N_ELEMENTS(allowed_calls); i++)
        add_rule(rules, SCMP_ACT_ALLOW, allowed_calls[i].call, allowed_calls[i].condition_count,
                 allowed_calls[i].conditions);
    for (size_t i = 0; i < file_call_count; i++)
        add_file_rule(rules, SCMP_ACT_TRAP, file_calls[i].call, file_calls[i].descriptor_argument);
    /* LLVM closes a file with all signals blocked, when a trap would kill the job. */
    add_file_rule(rules, SCMP_ACT_ERRNO(0), SYS_close, 0);
    int file = memfd_create("filter", MFD_CLOEXEC);
    require(file >= 0 && seccomp_export_bpf(rules, file) == 0, "compile the seccomp filter");
    ssize_t size = pread(file, filter_steps, sizeof filter_steps, 0);
    require(size > 0 && (size_t)size < sizeof filter_steps, "read the seccomp filter");
    filter.len = (unsigned short)((size_t)size / sizeof *filter_steps);
    close(file);
    seccomp_release(rules);
}

void sandbox_prepare(bool use_seccomp) {
    stack_top = (uintptr_t)__builtin_frame_address(0);
    require(privileges_limit(RLIMIT_STACK, STACK_BYTES) && privileges_limit(RLIMIT_CORE, 0),
            "limit the stack");
    if (use_seccomp)
        compile_filter();
}

static void follow(pid_t parent) {
    require(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0, "follow the parent process");
    if (getppid() != parent)
        _exit(0);
}

void sandbox_detach(pid_t worker, const Descriptors *descriptors) {
    follow(worker);
    /* They arrived in rising order above the control socket, so none is overwritten before it has moved. */
    for (size_t i = 0; i < descriptors->count; i++)
        require(dup2(descriptors->fds[i], JOB_STDOUT + (int)i) >= 0, "take the job's descriptors");
    require(close(STDIN_FILENO) == 0 && close_range(JOB_OUTPUT + 1, ~0U, 0) == 0, "close other descriptors");
}

bool sandbox_fork_runner(void) {
    pid_t job = getpid();
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0, "make a socket for the runner");
    pid_t runner = fork();
    require(runner >= 0, "start the runner");
    if (!runner)
        follow(job);
    require(dup2(ends[!runner], RUNNER_SOCKET) >= 0 &&
                close_range((runner ? JOB_OUTPUT : RUNNER_SOCKET) + 1, ~0U, 0) == 0,
            "close other descriptors");
    return !runner;
}

static uint64_t mapped_bytes(void) {
    char pages[64] = "";
    int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    require(file >= 0 && read(file, pages, sizeof pages - 1) > 0 && close(file) == 0,
            "read /proc/self/statm");
    return g_ascii_strtoull(pages, NULL, 10) * (uint64_t)getpagesize();
}

static bool load_filter(void) {
    for (size_t i = 0; i < filter.len; i++)
        if (filter_steps[i].k == OWN_PID)
            filter_steps[i].k = (uint32_t)getpid();
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

void sandbox_enter(void) {
    mapped_before_work = mapped_bytes();
    require(privileges_limit(RLIMIT_NOFILE, MOST_DESCRIPTORS), "limit descriptors");
    require(privileges_drop(), "give up privileges");
    require(file_calls_watch(), "answer calls on files");
    require(filter.len == 0 || load_filter(), "install the seccomp filter");
}

bool sandbox_has_files(void) {
    return filter.len != 0;
}

void sandbox_limit(uint64_t memory, uint64_t output) {
    require(privileges_limit(RLIMIT_AS, mapped_before_work + memory), "limit memory");
    require(privileges_limit(RLIMIT_FSIZE, output), "limit the output");
}

bool sandbox_is_stack_guard(const void *address) {
    uintptr_t depth = stack_top - (uintptr_t)address;
    return depth > STACK_BYTES - STACK_GUARD_BYTES && depth < STACK_BYTES + STACK_GUARD_BYTES;
}

bool sandbox_is_stack(const void *address) {
    return stack_top - (uintptr_t)address < STACK_BYTES;
}
