/* The search closes in on a run after which the module is wrong, and before which it is not known to be. That
 * needs no pipeline to stay wrong once it is. The pass is guilty only if the module was seen right before. */
#include "server/worker/compile/bisection.h"

#include "passes/ir.h"
#include "server/worker/compile/pass_alone.h"
#include "server/worker/compile/pass_runs.h"
#include "server/worker/report/events.h"
#include "server/worker/trace/trace_snapshots.h"

/* A job cuts its step into so many parts. A count that followed the clock would make the answer follow it. */
enum { PARTS = 8 };

enum { LONGEST_CHANGE = 4 << 20 };

typedef enum { STATE_RIGHT, STATE_WRONG, STATE_UNKNOWN } State;

static struct {
    const Compilation *c;
    LLVMModuleRef input;
    const CompareOptions *options;
    CheckStep step;
    int64_t part; /* how many of them have been found not wrong */

    /* Of the module before the current run, in the last job. */
    State state;
    char *text;
} search;

static noreturn void end(json_t *report, const char *module) {
    size_t size = strlen(module);
    json_object_set_new(events_reports(), "check", report);
    events_end_with_output((ExtBytes){module, size < search.c->output_limit ? size : 0},
                           search.c->output_limit);
}

static noreturn void end_without_pass(const char *reason) {
    json_object_set_new(events_reports(), "check", json_pack("{so}", "why_no_pass", json_text(reason)));
    events_end_with_output((ExtBytes){"", 0}, G_MAXUINT64);
}

void bisection_missed_its_runs(void) {
    end_without_pass("the passes did not do the same when they ran again");
}

/* Not the whole module, since a walk over the call graph leaves dead functions invalid for a while. */
static bool has_valid_functions(LLVMModuleRef module) {
    FOR_EACH_FUNCTION (function, module)
        if (!LLVMIsDeclaration(function) && ext_function_verify(function))
            return false;
    return true;
}

static State judge(void) {
    if (!has_valid_functions(search.c->module))
        return STATE_UNKNOWN;
    events_enter_stage(STAGE_RUN);
    Comparison found = compare_modules(search.input, search.c->module, search.options);
    events_enter_stage(STAGE_PASSES);
    State state = found.complaint                       ? STATE_UNKNOWN
                  : found.verdict == VERDICT_SAME       ? STATE_RIGHT
                  : found.verdict == VERDICT_MISCOMPILE ? STATE_WRONG
                                                        : STATE_UNKNOWN;
    comparison_clear(&found);
    return state;
}

static int64_t start_of_part(int64_t part) {
    return search.step.first + (search.step.last - search.step.first) * part / PARTS;
}

static void narrow(int64_t number, const ExtPassRun *run G_GNUC_UNUSED) {
    if (number != start_of_part(search.part + 1))
        return;
    if (judge() != STATE_WRONG && ++search.part < PARTS - 1)
        return;
    const CheckStep next = {CHECK_STEP_BISECT, start_of_part(search.part), start_of_part(search.part + 1)};
    end(json_pack("{ss}", "next_step", check_step_text(&next)), "");
}

static bool look_for_changes(bool claims_change) {
    trace_snapshots_forget_changes();
    trace_snapshots_look_after(&(ExtPassRun){.is_on_module = true, .claims_change = claims_change});
    return trace_snapshots_before().size || trace_snapshots_after().size;
}

static void before_suspect(int64_t number, const ExtPassRun *run) {
    if (number <= search.step.first)
        return;
    if (look_for_changes(false) || !search.text)
        search.state = judge();
    if (search.state == STATE_WRONG)
        end_without_pass(
            g_strdup_printf("the module went wrong between two passes, just before %s", run->pass));
    LLVMDisposeMessage(search.text);
    search.text = LLVMPrintModuleToString(search.c->module);
}

/* For a pass over the module. NULL unless it changed exactly one. */
static char *only_function_in(ExtBytes change) {
    g_autoptr(GRegex) heading =
        g_regex_new("^define [^@\\n]*@([-\\w$.]*)", G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match_full(heading, change.bytes, (gssize)change.size, 0, 0, &match, NULL))
        return NULL;
    g_autofree char *name = g_match_info_fetch(match, 1);
    return g_match_info_next(match, NULL) ? NULL : g_steal_pointer(&name);
}

static noreturn void blame(int64_t number, const ExtPassRun *run) {
    ExtBytes before = trace_snapshots_before(), after = trace_snapshots_after();
    json_t *report = json_pack("{sI}", "pass_run", (json_int_t)number);
    pass_alone_describe(search.c, run, report);
    json_set_text(report, "pass_function", run->is_on_module ? only_function_in(after) : run->function);
    if (before.size + after.size <= LONGEST_CHANGE) {
        json_object_set_new(report, "before", json_text_sized(before.bytes, before.size));
        json_object_set_new(report, "after", json_text_sized(after.bytes, after.size));
    }
    end(report, search.text);
}

static void after_suspect(int64_t number, const ExtPassRun *run) {
    if (number <= search.step.first)
        return;
    look_for_changes(run->claims_change);
    State state = judge();
    if (state == STATE_WRONG && search.state == STATE_RIGHT)
        blame(number, run);
    if (state == STATE_WRONG)
        end_without_pass(g_strdup_printf("the module is wrong after %s (run %" G_GINT64_FORMAT
                                         "), but what that pass got could not be compared",
                                         run->pass, number));
    if (number == search.step.last)
        end_without_pass("the module could not be found wrong after any one pass");
    search.state = state;
}

void bisection_start(const Compilation *c, LLVMModuleRef input, const CompareOptions *options,
                     CheckStep step) {
    search.c = c;
    search.input = input;
    search.options = options;
    search.step = step;
    if (step.last - step.first > PARTS) {
        pass_runs_watch(c->module, &(PassRunWatcher){.on_end = narrow});
        return;
    }
    trace_snapshots_start(c->module);
    pass_runs_watch(c->module, &(PassRunWatcher){before_suspect, after_suspect});
}
