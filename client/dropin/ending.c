#include "client/dropin/ending.h"

#include "client/dropin/writing.h"
#include "client/files.h"
#include "client/report.h"
#include "client/terminal.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

Outcome ending_fail(Problem *problem) {
    report_problem(problem);
    return OUTCOME_BAD_INPUT;
}

Problem *ending_limit_met(const Result *result) {
    if (result->status == STATUS_TIMEOUT || result->status == STATUS_MEMORY)
        return problem_new(0, "unsupported", "the job ran out of %s on the server",
                           result->status == STATUS_TIMEOUT ? "time" : "memory");
    /* The job printed its own diagnostics, so any here is the daemon's note of what it cut. */
    for (size_t i = 0; i < result_diagnostic_count(result); i++) {
        const char *note = result_diagnostic(result, i).message;
        if (note && !g_str_equal(note, DIAGNOSTIC_OF_FILES))
            return problem_new(0, "unsupported", "the job printed more than the server keeps: %s", note);
    }
    return NULL;
}

static void pass_on(const Result *result, const char *member, FILE *stream) {
    const json_t *printed = json_object_get(result->details, member);
    if (!json_is_string(printed))
        return;
    if (isatty(fileno(stream)))
        terminal_write(stream, json_string_value(printed), json_string_length(printed));
    else
        fwrite(json_string_value(printed), 1, json_string_length(printed), stream);
}

/* The tools open their output once the input is verified, and remove it if they then fail. */
static void remove_stale_output(const Invocation *invocation, const Result *result) {
    const json_t *stages = json_object_get(result->details, "timings_ms");
    bool was_opened = json_object_get(stages, invocation->tool == TOOL_OPT ? "passes" : "codegen");
    g_autofree char *path = invocation_output_path(invocation, NULL);
    struct stat file;
    if (was_opened && invocation->request->emit != EMIT_NONE && !files_is_standard(path) &&
        lstat(path, &file) == 0 && S_ISREG(file.st_mode) && !files_are_same(path, invocation->input))
        unlink(path);
}

static int signal_named(const char *name) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    for (size_t i = 0; name && i < G_N_ELEMENTS(faults); i++)
        if (g_str_has_suffix(name, sigabbrev_np(faults[i])))
            return faults[i];
    return SIGABRT;
}

static Outcome end_after_crash(const json_t *crash) {
    const char *kind = json_get_text(crash, "kind"), *message = json_get_text(crash, "message");
    const char *id = json_get_text(crash, "id");
    if (message && g_strcmp0(kind, "fatal_error") == 0)
        terminal_print(stderr, "LLVM ERROR: %s\n", message);
    if (message && g_strcmp0(kind, "invalid_ir") == 0)
        terminal_print(stderr, "%s\nLLVM ERROR: Broken module found, compilation aborted!\n", message);
    /* The message has been printed, and a CHECK-NOT must not meet it again. */
    g_autoptr(json_t) facts = json_deep_copy(crash);
    json_object_del(facts, "message");
    fputs("irmill: the compiler crashed\n", stderr);
    report_crash_facts(stderr, facts);
    if (id && json_get_text(crash, "url"))
        terminal_print(stderr, "irmill: for a reproducer: irmill crashes %s --bundle crash.tar.gz\n", id);
    if (g_strcmp0(kind, "exit") == 0)
        return OUTCOME_BAD_INPUT;

    int number = signal_named(json_get_text(crash, "signal"));
    fflush(NULL);
    prctl(PR_SET_DUMPABLE, 0); /* a core of the client would tell nothing */
    signal(number, SIG_DFL);
    raise(number);
    abort();
}

static Outcome write_output(const Invocation *invocation, const Blob *output) {
    Emit emit = invocation->request->emit;
    if (emit == EMIT_NONE)
        return OUTCOME_OK;
    g_autofree char *path = invocation_output_path(invocation, output);
    if (emit == EMIT_BITCODE && files_is_standard(path) && !invocation->forces_binary &&
        isatty(STDOUT_FILENO)) {
        fputs("WARNING: bitcode is not written to a terminal. Use -S for text, -o for a file, or -f.\n",
              stderr);
        return OUTCOME_OK;
    }
    g_autoptr(Blob) nothing = blob_copy("", 0);
    Problem *problem = files_write(path, invocation->discards_output ? nothing : output);
    return problem ? ending_fail(problem) : OUTCOME_OK;
}

Outcome ending_deliver(const Invocation *invocation, const Result *result) {
    if (invocation->request->emit == EMIT_NONE && invocation->output)
        fputs("WARNING: The -o (output filename) option is ignored when\nthe --disable-output option is "
              "used.\n",
              stderr);
    pass_on(result, "stderr", stderr);
    pass_on(result, "stdout", stdout);
    Problem *problem = writing_save(invocation, &result->artifacts);
    if (problem)
        return ending_fail(problem);
    if (result->status == STATUS_OK)
        return write_output(invocation, result->output);
    remove_stale_output(invocation, result);
    return result->status == STATUS_ERROR ? OUTCOME_BAD_INPUT
                                          : end_after_crash(json_object_get(result->details, "crash"));
}
