#include "server/worker/native/runner.h"

#include "schema/job_protocol.h"
#include "server/worker/native/arena.h"
#include "server/worker/native/host_library.h"
#include "server/worker/process/heap.h"
#include "server/worker/process/sandbox.h"

#include <errno.h>
#include <fenv.h>
#include <glib.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

/* The runner counts its own time of the processor, so that a busy machine makes nothing look like a hang. The
 * job waits many times as long by the clock, for code that blocks or has stopped that count. */
enum { TICK_MS = 50, CLOCK_FACTOR = 10 };

typedef struct {
    uint64_t entry; /* 0 to resume */
    uint64_t argument, milliseconds;
} Order;

static Order order;

static bool receive(void *message, size_t size) {
    Descriptors descriptors;
    return io_receive(RUNNER_SOCKET, message, size, &descriptors) == (ssize_t)size;
}

/* ---- The runner's side ---- */

static sigjmp_buf ending;
static size_t refusals_before;
static volatile RunnerNotice end_notice;
static volatile sig_atomic_t ticks_left; /* 0 unless the code is running */

static noreturn void end_call(RunnerEvent event, uint32_t number) {
    ticks_left = 0;
    end_notice.event = heap_refusals() != refusals_before ? RUNNER_OUT_OF_MEMORY : event;
    end_notice.number = number;
    siglongjmp(ending, 1);
}

static void start_clock(void) {
    ticks_left = (sig_atomic_t)MIN(order.milliseconds / TICK_MS + 1, G_MAXINT);
}

static void tell_and_await_order(RunnerNotice notice) {
    if (!io_write_all(RUNNER_SOCKET, &notice, sizeof notice) || !receive(&order, sizeof order))
        _exit(0);
}

void runner_call_out(uint32_t stub) {
    int error = errno;
    ticks_left = 0;
    tell_and_await_order((RunnerNotice){RUNNER_CALLS_OUT, stub});
    if (order.entry)
        siglongjmp(ending, 2);
    errno = error;
    start_clock();
}

void runner_lack_symbol(uint32_t symbol) {
    end_call(RUNNER_LACKS_SYMBOL, symbol);
}

static void end_as_exited(int status) {
    end_call(RUNNER_EXITED, (uint32_t)status);
}

/* ud2 and ud1, which stand for llvm.trap and the like, with or without a prefix. */
static bool is_trap(const uint8_t *code) {
    code += code[0] == 0x67;
    return code[0] == 0x0f && (code[1] == 0x0b || code[1] == 0xb9);
}

static void on_signal(int number, siginfo_t *info, void *context) {
    enum { RED_ZONE = ARENA_PAGE };
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (number == SIGPROF) {
        if (ticks_left && --ticks_left == 0)
            end_call(RUNNER_OUT_OF_TIME, 0);
        return;
    }
    if (!ticks_left || (info->si_code <= 0 && info->si_pid != getpid()))
        _exit(1);
    if (number == SIGILL && !is_trap(info->si_addr))
        end_call(RUNNER_LACKS_INSTRUCTION, 0);
    const char *stack_end = (const char *)registers[REG_RSP] - RED_ZONE;
    if (number == SIGSEGV && (!sandbox_is_stack(stack_end) || sandbox_is_stack_guard(stack_end) ||
                              sandbox_is_stack(info->si_addr)))
        end_call(RUNNER_OUT_OF_STACK, 0);
    end_call(RUNNER_CRASHED, (uint32_t)number);
}

static bool watch_signals(void) {
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGPROF};
    enum { HANDLER_STACK = 256 << 10 };
    const struct sigaction action = {.sa_sigaction = on_signal,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    const struct timeval tick = {.tv_usec = TICK_MS * 1000};
    bool watching =
        sigaltstack(&(stack_t){.ss_sp = g_malloc(HANDLER_STACK), .ss_size = HANDLER_STACK}, NULL) == 0;
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        watching = watching && sigaction(signals[i], &action, NULL) == 0;
    return watching && setitimer(ITIMER_PROF, &(struct itimerval){tick, tick}, NULL) == 0;
}

static noreturn void serve(void) {
    prctl(PR_SET_NAME, "irmill-runner");
    if (!arena_is_usable() || !arena_allow_execution() || !watch_signals() || !host_library_take_streams())
        _exit(1);
    sandbox_enter();
    uint64_t memory;
    if (!receive(&memory, sizeof memory))
        _exit(0);
    sandbox_limit(memory, 0);
    if (!receive(&order, sizeof order))
        _exit(0);
    if (sigsetjmp(ending, true) == 1)
        tell_and_await_order((RunnerNotice){end_notice.event, end_notice.number});
    fesetenv(FE_DFL_ENV);
    refusals_before = heap_refusals();
    start_clock();
    ((void (*)(uint64_t))order.entry)(order.argument);
    end_call(RUNNER_RETURNED, 0);
}

/* ---- The job's side ---- */

static bool is_lost;

void runner_start(void) {
    arena_map();
    host_library_load(end_as_exited);
    if (sandbox_fork_runner())
        serve();
    is_lost = signal(SIGPIPE, SIG_IGN) == SIG_ERR;
}

void runner_limit(uint64_t memory) {
    is_lost = is_lost || !io_write_all(RUNNER_SOCKET, &memory, sizeof memory);
}

RunnerNotice runner_call(uint64_t entry, uint64_t argument, uint64_t milliseconds) {
    order = (Order){entry, argument, milliseconds};
    RunnerNotice notice = {0};
    int patience = (int)MIN(milliseconds * CLOCK_FACTOR, G_MAXINT);
    is_lost =
        is_lost || !io_write_all(RUNNER_SOCKET, &order, sizeof order) ||
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = RUNNER_SOCKET, .events = POLLIN}, 1, patience)) != 1 ||
        !receive(&notice, sizeof notice) || notice.event >= RUNNER_LOST;
    return is_lost ? (RunnerNotice){.event = RUNNER_LOST} : notice;
}

RunnerNotice runner_resume(void) {
    return runner_call(0, 0, order.milliseconds);
}
