#include "server/worker/report/failure.h"

#include "server/worker/process/heap.h"
#include "server/worker/process/sandbox.h"
#include "server/worker/process/symbols.h"
#include "server/worker/report/events.h"
#include "server/worker/report/tool_messages.h"

#include <err.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>
#include <unwind.h>

/* The demangler recurses, and a stack overflow leaves no other stack. */
static char handler_stack[1 << 20];

static uintptr_t frames[MOST_FRAMES];
static size_t frame_count;
static ExtRunningPass running;
static volatile sig_atomic_t reporting;
static sigjmp_buf after_attempt;
static const char *volatile target;
static FailureExcuse *volatile excuse;
static volatile sig_atomic_t infers_codegen;

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *unused G_GNUC_UNUSED) {
    int interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    if (interrupted)
        frame_count = 0; /* the frames so far were the signal handler's */
    /* A return address may already belong to the next function. */
    if (address)
        frames[frame_count++] = interrupted ? address : address - 1;
    return frame_count < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void failure_unwind(void) {
    _Unwind_Backtrace(note_frame, NULL);
}

/* The functions through which a report is made all have this prefix, and are no part of the crash. */
static void send_frame(const char *name) {
    if (!g_str_has_prefix(name, "failure_"))
        events_send_text(EVENT_FAILURE_FRAME, name);
}

static void send_frames(void) {
    symbols_name_frames(frames, frame_count, send_frame);
}

static void send_running_pass(void) {
    ext_running_pass(&running);
    events_send_text(EVENT_FAILURE_PASS, events_name_of_pass(running.pass));
    events_send_text(EVENT_FAILURE_FUNCTION, running.function);
}

static void infer_stage(void) {
    if (infers_codegen && ext_is_generating_code())
        events_enter_stage(STAGE_CODEGEN);
}

static void send_held_back(void) {
    events_send_held_back(&running);
}

/* Each step reads memory that may be corrupt. A fault in one must not cost the others. */
static void failure_attempt(void (*step)(void)) {
    if (sigsetjmp(after_attempt, true) == 0)
        step();
}

static noreturn void failure_send(FailureKind kind, int signal_number, const char *message) {
    FailureExcuse *explain = failure_excuse_with(NULL);
    const Problem *refusal = explain && kind != FAILURE_TIMEOUT ? explain(kind, message) : NULL;
    if (refusal)
        events_refuse(refusal);
    reporting = true;
    failure_attempt(infer_stage);
    if (sigsetjmp(after_attempt, true) == 0) {
        events_send_text(EVENT_FAILURE_KIND, failure_kind_names[kind]);
        events_send_progress();
        if (signal_number)
            events_send_text(EVENT_FAILURE_SIGNAL, sigabbrev_np(signal_number));
        if (message)
            events_send_text(EVENT_FAILURE_MESSAGE, message);
        if (target)
            events_send_text(EVENT_FAILURE_TARGET, target);
    }
    failure_attempt(send_running_pass);
    if (kind != FAILURE_INVALID_IR) {
        failure_attempt(failure_unwind);
        failure_attempt(send_frames);
    }
    events_send_text(EVENT_FAILURE_TOLD, "");
    failure_attempt(send_held_back);
    _exit(1);
}

FailureExcuse *failure_excuse_with(FailureExcuse *next) {
    FailureExcuse *last = excuse;
    excuse = next;
    return last;
}

void failure_infer_codegen(void) {
    infers_codegen = true;
}

void failure_set_target(const char *json) {
    target = json;
}

void failure_report(FailureKind kind, const char *message) {
    failure_send(kind, 0, message);
}

static void failure_on_signal(int number, siginfo_t *info, void *context G_GNUC_UNUSED) {
    if (reporting && number == SIGALRM)
        return;
    if (reporting)
        siglongjmp(after_attempt, 1);
    if (number == SIGALRM)
        failure_send(FAILURE_TIMEOUT, 0, NULL);
    if (info->si_code <= 0 && info->si_pid != getpid())
        _exit(1); /* somebody killed the job, which says nothing about the compiler */
    if (number == SIGSEGV && sandbox_is_stack_guard(info->si_addr))
        failure_send(FAILURE_STACK_OVERFLOW, number, NULL);
    /* Code that does not check its allocations fails right after one, and a stack that cannot grow faults. */
    bool starved = heap_ran_out() ||
                   (number == SIGSEGV && info->si_code == SEGV_MAPERR && sandbox_is_stack(info->si_addr));
    failure_send(starved ? FAILURE_MEMORY : FAILURE_SIGNAL, starved ? 0 : number, NULL);
}

static const char *hint_for_fatal_error(const char *reason) {
    if (strstr(reason, "did not reach a fixpoint"))
        return "this check is meant for LLVM's own tests; use instcombine<no-verify-fixpoint>";
    return strstr(reason, "requires MemorySSA") ? "run the pass inside loop-mssa(...) instead of loop(...)"
                                                : NULL;
}

static void failure_on_fatal_error(const char *reason) {
    /* LLVM 14's parser verifies a module that has debug info, and gives up in this way. */
    if (events_stage() == STAGE_PARSE && g_str_has_prefix(reason, "Broken module found"))
        events_end_in_error(NULL, "the module is not valid; the verifier's complaints are on stderr");
    /* The parser of MIR does the same, and llc aborts there. */
    if (events_stage() == STAGE_PARSE && strstr(reason, " machine code errors") && !tool_messages_are_on())
        events_end_in_error(NULL, "the MIR is not valid; the verifier's complaints are on stderr");
    if (g_str_has_prefix(reason, "PTX version "))
        events_end_in_error("raise ptx_version, or leave it out", "%s", reason);
    const char *hint = hint_for_fatal_error(reason);
    if (hint)
        events_diagnose(&(ExtDiagnostic){.severity = LLVMDSError, .message = reason}, hint);
    failure_send(FAILURE_FATAL_ERROR, 0, reason);
}

static void failure_on_out_of_memory(void) {
    failure_send(FAILURE_MEMORY, 0, NULL);
}

/* GLib allocates for its message, after which the heap no longer looks exhausted. */
static void failure_on_glib_error(const char *domain, GLogLevelFlags level, const char *message, void *user) {
    if (heap_refusals() && strstr(message, "failed to allocate"))
        failure_on_out_of_memory();
    g_log_default_handler(domain, level, message, user);
}

static void failure_on_exit(void) {
    failure_send(FAILURE_EXIT, 0, NULL);
}

void failure_watch(void) {
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGALRM};
    const stack_t stack = {.ss_sp = handler_stack, .ss_size = sizeof handler_stack};
    const struct sigaction action = {.sa_sigaction = failure_on_signal,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
    bool watching = sigaltstack(&stack, NULL) == 0 && atexit(failure_on_exit) == 0;
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        watching = watching && sigaction(signals[i], &action, NULL) == 0;
    if (!watching)
        err(1, "cannot watch for crashes");
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, failure_on_glib_error, NULL);
    ext_on_failure(failure_on_fatal_error, failure_on_out_of_memory);
}
