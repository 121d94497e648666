#include "server/worker/native/replay.h"

#include "passes/ir.h"
#include "server/worker/interpreter/entry.h"
#include "server/worker/interpreter/notation.h"
#include "server/worker/native/arena.h"
#include "server/worker/native/host_library.h"
#include "server/worker/native/mirror.h"
#include "server/worker/native/runner.h"

#include <signal.h>

/* Code hangs if it takes a second, and then far longer than the interpreter did. */
enum { LEAST_MILLISECONDS = 1000, STEPS_PER_MILLISECOND = 2000, MOST_SHOWN_OUTPUT = 200 };

typedef struct {
    Machine *m;
    const LoadedCode *code;
    const Recording *recording;
    Mirror mirror;
    guint next_call;
    RunnerNotice notice;        /* the last */
    uint64_t words[MOST_WORDS]; /* that came with it, out of the runner's reach */
    RivalFinding finding;
} Replay;

static bool is_decided(const Replay *r) {
    return r->finding.message || r->finding.why_not || r->mirror.why_not;
}

/* Takes the last two texts. */
static void differ(Replay *r, const char *how, char *expected, char *got) {
    r->finding = (RivalFinding){
        .message = g_strconcat("the machine code ", how, NULL), .expected = expected, .got = got};
}

/* ---- Calls of undefined functions ---- */

static const OutsideCall *call_at(const Replay *r, guint index) {
    return index < r->recording->calls->len ? &g_array_index(r->recording->calls, OutsideCall, index) : NULL;
}

/* The next one that must be made, or NULL. */
static const OutsideCall *call_due(Replay *r) {
    while (call_at(r, r->next_call) && call_at(r, r->next_call)->is_optional)
        r->next_call++;
    return call_at(r, r->next_call);
}

static bool has_arguments_of(const Replay *r, const OutsideCall *call, Cell *seen) {
    bool is_allowed = true;
    for (uint32_t i = 0; i < call->callee->parameter_count; i++) {
        uint32_t first = call->callee->parameters[i].first_cell;
        is_allowed &= mirror_allows(&r->mirror, call->callee->parameters[i].type, call->arguments + first,
                                    r->words + first, seen ? seen + first : NULL);
    }
    return is_allowed;
}

static char *call_as_text(const Replay *r, const Function *callee, const Cell *arguments) {
    GString *text = g_string_new(NULL);
    g_string_printf(text, "@%s(", callee->name);
    for (uint32_t i = 0; i < callee->parameter_count; i++)
        notation_append(r->m, g_string_append(text, i ? ", " : ""), callee->parameters[i].type,
                        arguments + callee->parameters[i].first_cell);
    return g_string_free(g_string_append_c(text, ')'), false);
}

static bool have_same_answer(const OutsideCall *a, const OutsideCall *b) {
    for (uint64_t i = 0; i < a->callee->result_type->cells; i++)
        if (a->answer[i].bits != b->answer[i].bits)
            return false;
    return true;
}

/* Optional calls may come in any order, so the arguments alone must tell the answer. */
static const OutsideCall *match_in_any_order(Replay *r, LLVMValueRef callee, bool *is_optional) {
    const OutsideCall *found = NULL, *call;
    *is_optional = ext_is_library_function(callee) ||
                   ext_effects(callee) & (EXT_READS_NOTHING | EXT_WRITES_NOTHING | EXT_MAY_VANISH);
    for (guint i = 0; (call = call_at(r, i)); i++) {
        if (call->callee->llvm != callee || !call->is_optional)
            continue;
        *is_optional = true;
        if (!has_arguments_of(r, call, NULL))
            continue;
        if (found && !have_same_answer(found, call))
            return NULL;
        found = call;
    }
    return found;
}

static void tell_other_call(Replay *r, const OutsideCall *due, LLVMValueRef callee) {
    Cell seen[MOST_WORDS];
    bool is_of_callee = due && due->callee->llvm == callee;
    if (is_of_callee)
        has_arguments_of(r, due, seen);
    differ(r, "makes another call",
           due ? call_as_text(r, due->callee, due->arguments) : g_strdup("no such call"),
           is_of_callee ? call_as_text(r, due->callee, seen) : g_strconcat("@", ir_name(callee), NULL));
}

/* The call that the code has just made. NULL if it is to go no further. */
static const OutsideCall *match_call(Replay *r, LLVMValueRef callee) {
    const OutsideCall *due = call_due(r);
    bool is_optional;
    const OutsideCall *loose = match_in_any_order(r, callee, &is_optional);
    bool is_due = due && due->callee->llvm == callee && has_arguments_of(r, due, NULL);
    if (is_due && !is_optional)
        return call_at(r, r->next_call++);
    if (loose && !is_due)
        return loose;
    if (is_optional)
        r->finding.why_not = g_strdup_printf("a call of @%s cannot be told from the others", ir_name(callee));
    else
        tell_other_call(r, due, callee);
    return NULL;
}

/* Whether the code is to go on. */
static bool answer_call(Replay *r) {
    if (r->notice.number >= r->code->stubs->len) {
        r->notice.event = RUNNER_LOST;
        return false;
    }
    const OutsideCall *call = match_call(r, r->code->stubs->pdata[r->notice.number]);
    if (call)
        mirror_put(&r->mirror, call->answer, call->callee->result_type->cells, arena_exchange()->words);
    return call && !is_decided(r);
}

/* ---- The run ---- */

/* Does nothing unless all before it has returned. */
static void enter(Replay *r, uint64_t entry, uint64_t argument) {
    if (r->notice.event != RUNNER_RETURNED || is_decided(r))
        return;
    r->notice = runner_call(entry, argument, LEAST_MILLISECONDS + r->m->run.steps / STEPS_PER_MILLISECOND);
    for (;; r->notice = runner_resume()) {
        memcpy(r->words, arena_exchange()->words, sizeof r->words);
        if (r->notice.event != RUNNER_CALLS_OUT || !answer_call(r))
            return;
    }
}

static void run(Replay *r, uint64_t caller, uint64_t function) {
    const GArray *constructors = r->code->image->constructors, *destructors = r->code->image->destructors;
    const Function *subject = r->recording->function;
    for (size_t i = 0; i < PRINTED_STREAMS; i++)
        arena_exchange()->printed[i].size = 0;
    enter(r, (uintptr_t)host_library_start_run, 0);
    for (guint i = destructors->len; i--;)
        enter(r, (uintptr_t)host_library_at_exit, g_array_index(destructors, uint64_t, i));
    for (guint i = 0; i < constructors->len; i++)
        enter(r, g_array_index(constructors, uint64_t, i), 0);
    mirror_put(&r->mirror, r->recording->arguments, subject->parameter_cells, arena_exchange()->words);
    enter(r, caller, function);
    if (function_is_main(subject->llvm))
        enter(r, (uintptr_t)host_library_exit, subject->result_type->cells ? r->words[0] : 0);
}

/* ---- Its end ---- */

static char *why_end_tells_nothing(const Replay *r) {
    const GPtrArray *lacking = r->code->lacking;
    switch (r->notice.event) {
    case RUNNER_LACKS_SYMBOL:
        return g_strdup_printf("a call of %s, which it is not given",
                               r->notice.number < lacking->len ? (char *)lacking->pdata[r->notice.number]
                                                               : "a function");
    case RUNNER_LACKS_INSTRUCTION:
        return g_strdup("an instruction that the server's processor lacks");
    case RUNNER_OUT_OF_STACK:
        return g_strdup("it ran out of stack, or lost its stack pointer");
    case RUNNER_OUT_OF_MEMORY:
        return g_strdup("it ran out of memory");
    case RUNNER_LOST:
        return g_strdup("its process stopped answering");
    case RUNNER_CRASHED:
        return r->notice.number == SIGTRAP ? g_strdup("a breakpoint") : NULL;
    default:
        return NULL;
    }
}

static char *value_as_text(Machine *m, const Type *type, const Cell *cells) {
    GString *text = g_string_new(cells ? NULL : "a return");
    if (cells)
        notation_append(m, text, type, cells);
    return g_string_free(text, false);
}

static char *exit_as_text(uint64_t status) {
    return g_strdup_printf("exit status %u", (unsigned)(status & UINT8_MAX));
}

static void compare_end(Replay *r) {
    const Run *run = &r->m->run;
    const Type *type = r->recording->function->result_type;
    const Cell *result = machine_result(r->m);
    RunnerEvent event = r->notice.event;
    uint32_t status = r->notice.number + (event == RUNNER_CRASHED ? SIGNAL_STATUS : 0);
    bool has_exited = event == RUNNER_EXITED || (event == RUNNER_CRASHED && r->notice.number == SIGILL);
    Cell seen[MOST_WORDS];
    bool is_same =
        (run->has_exited
             ? has_exited && !((status ^ run->exit_status.bits) & ~run->exit_status.open & UINT8_MAX)
             : event == RUNNER_RETURNED &&
                   (!result || mirror_allows(&r->mirror, type, result, r->words, seen)));
    if (is_same)
        return;
    char *expected =
        run->has_exited ? exit_as_text(run->exit_status.bits) : value_as_text(r->m, type, result);
    if (event == RUNNER_OUT_OF_TIME)
        differ(r, "does not end", expected, g_strdup("no end"));
    else if (event == RUNNER_CRASHED)
        differ(r, "crashes", expected, g_strdup_printf("signal %u", r->notice.number));
    else if (event == RUNNER_EXITED)
        differ(r, "ends in another way", expected, exit_as_text(status));
    else
        differ(r, result ? "gives another result" : "ends in another way", expected,
               value_as_text(r->m, type, result ? seen : NULL));
}

/* From the start of the line in which it differs. */
static char *output_as_text(const char *bytes, size_t size, size_t difference) {
    size_t start = difference;
    while (start && bytes[start - 1] != '\n' && difference - start < MOST_SHOWN_OUTPUT / 2)
        start--;
    g_autofree char *part = g_strndup(bytes + start, MIN(size - start, MOST_SHOWN_OUTPUT));
    g_autofree char *escaped = g_strescape(part, NULL);
    return g_strdup_printf("%s\"%s\"", start ? "... " : "", escaped);
}

static void compare_output(Replay *r, size_t stream) {
    const GString *expected = r->m->output[stream];
    const Printed *got = &arena_exchange()->printed[stream];
    const uint64_t printed = got->size;
    size_t certain = r->m->run.certain_output[stream], size = MIN(printed, MOST_PRINTED), same = 0;
    while (same < MIN(size, expected->len) && got->bytes[same] == expected->str[same])
        same++;
    if (certain ? same < certain - 1 : same < MAX(printed, expected->len))
        differ(r, stream ? "writes something else to stderr" : "prints something else",
               output_as_text(expected->str, expected->len, same), output_as_text(got->bytes, size, same));
}

static void compare(Replay *r) {
    if (!is_decided(r))
        r->finding.why_not = why_end_tells_nothing(r);
    if (!is_decided(r))
        compare_end(r);
    for (size_t stream = 0; stream < PRINTED_STREAMS && !is_decided(r); stream++)
        compare_output(r, stream);
    if (!is_decided(r) && call_due(r))
        differ(r, "leaves out a call", call_as_text(r, call_due(r)->callee, call_due(r)->arguments),
               g_strdup("no such call"));
    if (!is_decided(r) && !r->m->run.has_exited)
        mirror_compare_memory(&r->mirror, &r->finding);
}

static const char *why_unrepeatable(const Machine *m, const Recording *recording) {
    return recording->why_not     ? recording->why_not
           : !recording->function ? "the run ends in a constructor"
           : m->run.is_unlike_native
               ? "threads, rand, a made-up address, or an undefined function that never returns"
               : NULL;
}

RivalFinding replay(Machine *m, LoadedCode *code, const Recording *recording) {
    if (why_unrepeatable(m, recording))
        return (RivalFinding){.why_not = g_strdup(why_unrepeatable(m, recording))};
    uint64_t function = LLVMGetLinkage(recording->function->llvm) == LLVMAvailableExternallyLinkage
                            ? 0
                            : loaded_code_address(code, recording->function->llvm);
    uint64_t caller = function ? loaded_code_caller(code, recording->function->llvm) : 0;
    if (!caller)
        return (RivalFinding){.why_not = g_strdup(function ? "its types or its calling convention"
                                                           : "the function is not exported")};

    ArenaMark before_buffers = arena_mark();
    Replay r = {.m = m, .code = code, .recording = recording};
    mirror_start(&r.mirror, m, code, recording);
    run(&r, caller, function);
    compare(&r);
    if (r.mirror.why_not)
        r.finding.why_not = g_steal_pointer(&r.mirror.why_not);
    mirror_clear(&r.mirror);
    arena_release(before_buffers);
    return r.finding;
}
