#include "server/worker/check/comparison.h"

#include "passes/ir.h"
#include "server/worker/check/coverage.h"
#include "server/worker/check/endings.h"
#include "server/worker/check/handover.h"
#include "server/worker/check/inputs.h"
#include "server/worker/check/unchecked_promises.h"
#include "server/worker/check/undefined_calls.h"
#include "server/worker/interpreter/constants.h"
#include "server/worker/interpreter/entry.h"
#include "server/worker/interpreter/notation.h"
#include "server/worker/interpreter/run.h"

/* The functions share the module's steps. A try with made-up arguments may use a tenth of its function's. */
enum {
    STEPS_FOR_MODULE = 200000000,
    LEAST_STEPS_FOR_FUNCTION = 200000,
    MOST_STEPS_FOR_TRIES = 20000000,
    TRIES_THAT_MAY_NOT_END = 10
};

/* A run is taken never to end once it has used that many times the source's steps, and so many more. */
enum { SLOWDOWN_OF_A_HANG = 1000, STEPS_OF_A_HANG = 5000000 };

typedef struct {
    Trial trial;
    const CompareOptions *options;
    WrittenArguments written;
    bool makes_up_arguments;
    GString *arguments; /* as the source got them */
    Coverage coverage;
    bool is_always_undefined;
    Comparison result;
} Comparer;

static void make_arguments(Machine *m, const Function *function, Cell *cells, void *user) {
    Comparer *c = user;
    Trial *trial = &c->trial;
    if (m == trial->source)
        trial->function = function;
    if (c->makes_up_arguments)
        inputs_make_arguments(trial, m, cells);
    else
        notation_read_arguments(m, function, cells, &c->written);
    if (m != trial->source)
        return;
    g_string_assign(c->arguments, c->written.text ? c->written.text : "");
    for (const Argument *parameter = function->parameters;
         c->makes_up_arguments && parameter < function->parameters + function->parameter_count; parameter++)
        notation_append(m, g_string_append(c->arguments, c->arguments->len ? ", " : ""), parameter->type,
                        cells + parameter->first_cell);
    if (trial->rival)
        trial->rival->on_start(m, function, cells, trial->rival->user);
}

static void run(Comparer *c, Machine *m, LLVMValueRef function, uint64_t most_steps) {
    g_hash_table_remove_all(c->trial.given[m == c->trial.target]);
    machine_run(m, function, make_arguments, c, most_steps);
}

static void set_witness(Comparer *c, LLVMValueRef function) {
    Comparison *result = &c->result;
    comparison_clear(result);
    result->function = g_strdup(ir_name(function));
    result->arguments = g_strdup(c->arguments->str);
    result->try_number = c->trial.try.number;
}

static void add_gap(Comparer *c, GapKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);

static void add_gap(Comparer *c, GapKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    coverage_add_gap(&c->coverage, kind, 1, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

/* False, once it has said why, unless the source's run finished. */
static bool source_has_finished(Comparer *c, LLVMValueRef function) {
    const Machine *m = c->trial.source;
    const char *message = m->run.message;
    bool is_undefined = m->run.outcome == OUTCOME_UNDEFINED;
    bool is_certain = !run_doubt(&m->run) && !c->trial.has_guessed_effects;
    c->is_always_undefined &= is_undefined && is_certain;
    if (c->is_always_undefined && !c->result.message) {
        set_witness(c, function);
        c->result.message = g_strdup(message);
        c->result.place = machine_place(m);
    }
    if (is_undefined)
        add_gap(c, GAP_UNDEFINED, "the input %s undefined behaviour: %s", is_certain ? "has" : "may have",
                message);
    else if (m->run.outcome == OUTCOME_UNSUPPORTED)
        add_gap(c, GAP_UNSUPPORTED, "the interpreter does not support %s", message);
    else if (m->run.outcome != OUTCOME_FINISHED)
        add_gap(c, GAP_UNENDING, "the input does not end: %s", message);
    return m->run.outcome == OUTCOME_FINISHED;
}

static const char *doubt_about_source(const Machine *source) {
    return run_doubt(&source->run)                                      ? run_doubt(&source->run)
           : source->run.exit_status.flags & (CELL_UNDEF | CELL_UNSURE) ? "an exit status that may be undef"
                                                                        : NULL;
}

static void count_finding(Comparer *c, LLVMValueRef function, Finding finding, const char *doubt) {
    if (finding.message && !doubt) {
        set_witness(c, function);
        c->result.verdict = VERDICT_MISCOMPILE;
        c->result.message = g_steal_pointer(&finding.message);
        c->result.expected = g_steal_pointer(&finding.expected);
        c->result.got = g_steal_pointer(&finding.got);
    }
    bool differs = finding.message || finding.is_uncertain;
    c->coverage.runs_that_differ += differs && c->result.verdict != VERDICT_MISCOMPILE;
    if (differs)
        add_gap(c, GAP_UNCERTAIN, "the runs differ, but may rightly do so, since they depend on %s",
                doubt ? doubt
                      : "an address, a frozen or uninitialised value, or an inexact floating-point result");
    else
        c->coverage.runs++;
    g_free(finding.message);
    g_free(finding.expected);
    g_free(finding.got);
}

/* Whatever the target chooses must be right, so only its other doubts count. */
static void run_target(Comparer *c, LLVMValueRef function, LLVMValueRef counterpart, uint64_t most_steps) {
    Trial *trial = &c->trial;
    const Run *before = &trial->source->run, *after = &trial->target->run;
    uint64_t steps_of_hang = MIN(before->steps, UINT32_MAX) * SLOWDOWN_OF_A_HANG + STEPS_OF_A_HANG;
    uint64_t allowed = MIN(steps_of_hang, MAX(most_steps, 2 * STEPS_OF_A_HANG) + 2 * before->steps);
    trial->finding = (Finding){0};
    run(c, trial->target, counterpart, allowed);
    if (after->outcome == OUTCOME_UNSUPPORTED) {
        add_gap(c, GAP_UNSUPPORTED_AFTER, "after the passes, the interpreter does not support %s",
                after->message);
    } else if (after->outcome == OUTCOME_STEP_LIMIT && allowed < steps_of_hang) {
        add_gap(c, GAP_UNENDING, "after the passes, %s", after->message);
    } else {
        const char *doubt = doubt_about_source(trial->source);
        doubt = doubt                                                        ? doubt
                : after->doubt                                               ? after->doubt
                : after->was_preempted && after->outcome != OUTCOME_DEADLOCK ? THREAD_ORDER
                                                                             : NULL;
        endings_compare(trial);
        count_finding(c, function, trial->finding, doubt);
    }
}

static void ask_rival(Comparer *c, LLVMValueRef function, bool has_finished) {
    const Rival *rival = c->trial.rival;
    const char *doubt = doubt_about_source(c->trial.source);
    RivalFinding found = rival->judge(c->trial.source, has_finished && !doubt, rival->user);
    if (has_finished && doubt)
        add_gap(c, GAP_UNCERTAIN, "the run depends on %s", doubt);
    else if (has_finished && found.why_not)
        add_gap(c, GAP_UNSUPPORTED_AFTER, "%s", found.why_not);
    else if (has_finished)
        count_finding(c, function,
                      (Finding){g_steal_pointer(&found.message), g_steal_pointer(&found.expected),
                                g_steal_pointer(&found.got), false},
                      NULL);
    g_free(found.why_not);
    g_free(found.message);
    g_free(found.expected);
    g_free(found.got);
}

/* Gives the steps that it took. */
static uint64_t try_once(Comparer *c, LLVMValueRef function, LLVMValueRef counterpart, uint64_t most_steps) {
    Trial *trial = &c->trial;
    trial->used_made_up_input = trial->has_guessed_effects = false;
    g_string_truncate(c->arguments, 0);
    undefined_calls_forget(trial);
    run(c, trial->source, function, most_steps);
    if (c->written.complaint)
        return 0;
    uint64_t steps = trial->source->run.steps;
    bool has_finished = source_has_finished(c, function);
    c->coverage.has_made_up_answers |= has_finished && g_hash_table_size(trial->callees);
    if (trial->rival)
        ask_rival(c, function, has_finished);
    else if (has_finished)
        run_target(c, function, counterpart, most_steps);
    return steps + (trial->target && has_finished ? trial->target->run.steps : 0);
}

static bool have_one_signature(const Trial *trial, LLVMValueRef function, LLVMValueRef counterpart) {
    const Machine *source = trial->source, *target = trial->target;
    unsigned count = LLVMCountParams(function);
    if (count != LLVMCountParams(counterpart))
        return false;
    for (unsigned i = 0; i <= count; i++) {
        const Type *types[2];
        for (size_t k = 0; k < G_N_ELEMENTS(types); k++) {
            LLVMValueRef own = k ? counterpart : function;
            const Machine *m = k ? target : source;
            types[k] = type_of(m->types, m->layout,
                               i < count ? LLVMTypeOf(LLVMGetParam(own, i))
                                         : LLVMGetReturnType(LLVMGlobalGetValueType(own)));
        }
        if (types[0]->kind != TYPE_UNSUPPORTED && !types_match(types[0], types[1]))
            return false;
    }
    return true;
}

/* Passes may fit a function that no one else can call to its callers. */
static const char *why_no_counterpart(const Trial *trial, LLVMValueRef function, LLVMValueRef counterpart) {
    return global_is_local(function) ? "it is not exported, so passes may change what it does"
           : !counterpart || LLVMIsDeclaration(counterpart)    ? "the passes have removed it"
           : global_is_local(counterpart)                      ? "after the passes it is no longer exported"
           : !have_one_signature(trial, function, counterpart) ? "the passes have changed its type"
           : !handovers_are_alike((Handover){function, NULL}, (Handover){counterpart, NULL},
                                  LLVMCountParams(function))
               ? "the passes have changed its calling convention"
               : NULL;
}

static void compare_function(Comparer *c, LLVMValueRef function, unsigned function_count) {
    const CompareOptions *options = c->options;
    Trial *trial = &c->trial;
    LLVMValueRef counterpart =
        trial->target ? LLVMGetNamedFunction(trial->target->module, ir_name(function)) : NULL;
    const char *why_not = trial->target ? why_no_counterpart(trial, function, counterpart) : NULL;
    if (why_not) {
        coverage_add_gap(&c->coverage, GAP_UNSUPPORTED, 0, g_strdup(why_not));
        return;
    }
    c->makes_up_arguments = !options->arguments && !function_is_main(function);
    made_up_collect_constants(function, &trial->try.constants);
    unsigned tries = options->tries ? options->tries : DEFAULT_TRIES;
    uint64_t share = MAX(STEPS_FOR_MODULE / function_count, LEAST_STEPS_FOR_FUNCTION), spent = 0;
    uint64_t budget = MIN(share, MOST_STEPS_FOR_TRIES);
    uint64_t most_steps = options->most_steps ? options->most_steps
                          : c->makes_up_arguments && LLVMCountParams(function)
                              ? budget / TRIES_THAT_MAY_NOT_END
                              : share;
    budget =
        MAX(budget, options->most_steps * TRIES_THAT_MAY_NOT_END) / DEFAULT_TRIES * MAX(tries, DEFAULT_TRIES);
    trial->try.number = options->only_try ? options->only_try : 1;
    do {
        spent += try_once(c, function, counterpart, most_steps);
        if (trial->source->run.outcome == OUTCOME_STEP_LIMIT && !options->most_steps)
            most_steps = MAX(most_steps / 4, LEAST_STEPS_FOR_FUNCTION / TRIES_THAT_MAY_NOT_END);
    } while (!options->only_try && trial->used_made_up_input && c->result.verdict != VERDICT_MISCOMPILE &&
             !c->written.complaint && spent < budget && trial->try.number++ < tries);
}

static bool is_exported(LLVMValueRef function) {
    return !LLVMIsDeclaration(function) && !global_is_local(function) && *ir_name(function) &&
           LLVMGetLinkage(function) != LLVMAvailableExternallyLinkage;
}

static GPtrArray *choose_functions(LLVMModuleRef module, const CompareOptions *options, char **complaint) {
    GPtrArray *functions = g_ptr_array_new();
    LLVMValueRef main = LLVMGetNamedFunction(module, "main");
    if (options->function || options->arguments || (main && is_exported(main) && function_is_main(main))) {
        LLVMValueRef function = run_find_function(module, options->function, complaint);
        if (function)
            g_ptr_array_add(functions, function);
        return functions;
    }
    FOR_EACH_FUNCTION (function, module)
        if (is_exported(function))
            g_ptr_array_add(functions, function);
    return functions;
}

static void count_unreached(Coverage *coverage, const Machine *m) {
    FOR_EACH_FUNCTION (llvm, m->module) {
        const Function *function = g_hash_table_lookup(m->functions, llvm);
        bool is_own = !LLVMIsDeclaration(llvm) && LLVMGetLinkage(llvm) != LLVMAvailableExternallyLinkage;
        if (is_own && !(function && function->steps) && !coverage->unreached++)
            coverage->first_unreached = ir_name(llvm);
    }
}

static void conclude(Comparer *c) {
    Comparison *result = &c->result;
    if (result->verdict != VERDICT_MISCOMPILE && c->is_always_undefined && result->message) {
        result->verdict = VERDICT_UNDEFINED_BEHAVIOUR;
    } else if (result->verdict != VERDICT_MISCOMPILE) {
        comparison_clear(result);
        result->verdict = c->coverage.runs_compared ? VERDICT_SAME : VERDICT_INCONCLUSIVE;
        result->message = c->coverage.runs_compared ? NULL : g_strdup(coverage_main_reason(&c->coverage));
    }
    result->coverage = coverage_finish(&c->coverage, result->verdict == VERDICT_MISCOMPILE);
    if (c->written.complaint) {
        comparison_clear(result);
        result->complaint = g_steal_pointer(&c->written.complaint);
    }
}

static Comparison compare(LLVMModuleRef before, LLVMModuleRef after, const Rival *rival,
                          const CompareOptions *options) {
    char *complaint = NULL;
    g_autoptr(GPtrArray) functions = choose_functions(before, options, &complaint);
    if (complaint)
        return (Comparison){.complaint = complaint};
    g_autoptr(GString) arguments = g_string_new(NULL);
    g_autoptr(GHashTable) given_to_source = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) given_to_target = g_hash_table_new(NULL, NULL);
    Comparer c = {.options = options,
                  .arguments = arguments,
                  .coverage = coverage_new(),
                  .is_always_undefined = true,
                  .written = {.text = options->arguments, .make_buffer = inputs_buffer, .user = &c.trial}};
    const Surroundings surroundings = {undefined_calls_answer, inputs_fill, inputs_page_at, &c.trial, before};
    g_autoptr(Machine) source = machine_new(before, &surroundings);
    g_autoptr(Machine) target = after ? machine_new(after, &surroundings) : NULL;
    c.trial = (Trial){.source = source,
                      .target = target,
                      .rival = rival,
                      .may_alias = !unchecked_promises_concern_aliases(before),
                      .given = {given_to_source, given_to_target}};
    undefined_calls_start(&c.trial);
    for (guint i = 0; i < functions->len && c.result.verdict != VERDICT_MISCOMPILE; i++) {
        compare_function(&c, functions->pdata[i], functions->len);
        coverage_end_function(&c.coverage, ir_name(functions->pdata[i]));
    }
    if (!options->function && c.result.verdict != VERDICT_MISCOMPILE)
        count_unreached(&c.coverage, source);
    conclude(&c);
    undefined_calls_end(&c.trial);
    written_arguments_clear(&c.written);
    return c.result;
}

Comparison compare_modules(LLVMModuleRef before, LLVMModuleRef after, const CompareOptions *options) {
    return compare(before, after, NULL, options);
}

Comparison compare_with_rival(LLVMModuleRef module, const Rival *rival, const CompareOptions *options) {
    return compare(module, NULL, rival, options);
}

void comparison_clear(Comparison *comparison) {
    char *const texts[] = {comparison->function, comparison->arguments, comparison->expected,
                           comparison->got,      comparison->message,   comparison->complaint};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    json_decref(comparison->coverage);
    *comparison = (Comparison){0};
}
