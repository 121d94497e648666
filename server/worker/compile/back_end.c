#include "server/worker/compile/back_end.h"

#include "schema/check.h"
#include "server/worker/compile/generate.h"
#include "server/worker/compile/optimize.h"
#include "server/worker/native/native_comparison.h"
#include "server/worker/report/events.h"

static noreturn void end_without_running(const char *reason) {
    json_object_set_new(events_reports(), "check", json_pack("{so}", "why_not_run", json_text(reason)));
    events_end_with_output((ExtBytes){"", 0}, G_MAXUINT64);
}

LLVMModuleRef back_end_prepare(Compilation *c) {
    const char *triple = LLVMGetTarget(c->module);
    if (*triple && !g_str_has_prefix(triple, "x86_64") && !g_str_has_prefix(triple, "amd64"))
        end_without_running(CHECK_RUNS_ONE_TARGET);
    if (ext_codegen_stops_early())
        end_without_running("the code generator is told to stop early");
    optimize_before_llc(c);
    LLVMModuleRef reference = LLVMCloneModule(c->module);
    generate_apply_flags(c, reference);
    return reference;
}

static Comparison compare_code(const Compilation *c, LLVMModuleRef reference, ExtBytes code,
                               const CompareOptions *options) {
    events_enter_stage(STAGE_RUN);
    const MachineCode subject = {code, c->request->emit == EMIT_ASM, c->machines.for_codegen};
    char *why_not = NULL;
    Comparison found =
        compare_with_machine_code(reference, &subject, c->request->llvm_args, options, &why_not);
    if (why_not)
        end_without_running(why_not);
    return found;
}

Comparison back_end_compare(Compilation *c, LLVMModuleRef reference, const CompareOptions *options,
                            Digest *code) {
    ExtBytes output = generate_code(c);
    *code = digest_of(output.bytes, output.size);
    return compare_code(c, reference, output, options);
}

/* ---- The bisection, as with -opt-bisect-limit ---- */

typedef struct {
    int64_t limit, runs;   /* of the passes that can be skipped: how many may run, and how many wanted to */
    char *pass, *subject;  /* of the last that ran */
    LLVMModuleRef lowered; /* the IR that reached instruction selection */
    Verdict verdict;
} Attempt;

static Attempt current;

static bool may_run(const char *pass, const char *subject) {
    if (++current.runs == current.limit || current.limit == G_MAXINT64) {
        g_free(current.pass);
        g_free(current.subject);
        current.pass = g_strdup(pass);
        current.subject = g_strdup(subject);
    }
    return current.runs <= current.limit;
}

static Verdict verdict_of(Comparison found) {
    Verdict verdict = found.complaint ? VERDICT_INCONCLUSIVE : found.verdict;
    comparison_clear(&found);
    return verdict;
}

static Attempt attempt(Compilation *c, LLVMModuleRef reference, const CompareOptions *options,
                       int64_t limit) {
    current = (Attempt){.limit = limit, .lowered = c->module = LLVMCloneModule(reference)};
    ExtBytes code = generate_code(c);
    Attempt done = current;
    current = (Attempt){.limit = G_MAXINT}; /* for the thunks */
    done.verdict = verdict_of(compare_code(c, reference, code, options));
    return done;
}

G_GNUC_PRINTF(1, 2) static json_t *no_pass(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return json_pack("{so}", "why_no_pass", json_text(reason));
}

static Verdict interpret(LLVMModuleRef reference, LLVMModuleRef lowered, const CompareOptions *options) {
    return ext_module_verify(lowered, &(bool){false})
               ? VERDICT_INCONCLUSIVE
               : verdict_of(compare_modules(reference, lowered, options));
}

/* A pass over IR may only expose a later fault, which the interpreter can tell. */
static json_t *blame(LLVMModuleRef reference, const CompareOptions *options, const Attempt *right,
                     const Attempt *wrong) {
    const char *argument = ext_pass_argument(wrong->pass), *pass = argument ? argument : wrong->pass;
    if (!g_str_equal(LLVMPrintModuleToString(right->lowered), LLVMPrintModuleToString(wrong->lowered))) {
        Verdict after = interpret(reference, wrong->lowered, options);
        if (after == VERDICT_SAME)
            return no_pass("the code goes wrong once %s runs, but the IR is still right after that, so the "
                           "fault is in instruction selection or later",
                           pass);
        if (after != VERDICT_MISCOMPILE || interpret(reference, right->lowered, options) != VERDICT_SAME)
            return no_pass(
                "the code goes wrong once %s runs, but the IR around that pass could not be compared", pass);
    }
    json_t *report = json_pack("{so}", "pass", json_text(pass));
    g_auto(GStrv) parts = g_regex_split_simple("^function \\((.*)\\)$", wrong->subject, G_REGEX_RAW, 0);
    json_set_text(report, "pass_function", g_strv_length(parts) > 1 ? parts[1] : NULL);
    return report;
}

json_t *back_end_bisect(Compilation *c, LLVMModuleRef reference, const CompareOptions *options) {
    ext_context_gate_passes(LLVMGetModuleContext(reference), may_run);
    Attempt wrong = attempt(c, reference, options, G_MAXINT64);
    if (wrong.verdict != VERDICT_MISCOMPILE)
        return no_pass("the code was not wrong when it was compiled and run again");
    wrong.limit = wrong.runs;
    Attempt right = attempt(c, reference, options, 0);
    if (right.verdict == VERDICT_MISCOMPILE)
        return no_pass("the code is wrong even without the passes that can be skipped");
    while (right.verdict == VERDICT_SAME && wrong.limit - right.limit > 1) {
        Attempt middle = attempt(c, reference, options, (right.limit + wrong.limit) / 2);
        *(middle.verdict == VERDICT_MISCOMPILE ? &wrong : &right) = middle;
    }
    /* Once more, since wrong code may have damaged the runner, and all code after it would then fail. */
    if (right.verdict != VERDICT_SAME || !wrong.pass ||
        attempt(c, reference, options, right.limit).verdict != VERDICT_SAME)
        return no_pass("the code could not be compared with some passes skipped");
    return blame(reference, options, &right, &wrong);
}
