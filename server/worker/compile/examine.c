#include "server/worker/compile/examine.h"

#include "server/worker/check/unchecked_promises.h"
#include "server/worker/compile/back_end.h"
#include "server/worker/compile/bisection.h"
#include "server/worker/compile/optimize.h"
#include "server/worker/compile/pass_runs.h"
#include "server/worker/compile/source_line.h"
#include "server/worker/interpreter/run.h"
#include "server/worker/native/driver.h"
#include "server/worker/process/files.h"
#include "server/worker/report/events.h"

void examine_check_request(const Compilation *c) {
    const char *action = action_names[c->request->action];
    if (c->tools.reads_mir)
        events_refuse(problem_in_field("invalid_value", "ir", "a %s needs IR, and this is MIR", action));
    if (c->flags.print_pipeline_passes)
        events_refuse(problem_in_field("invalid_value", "llvm_args",
                                       "a %s takes no -print-pipeline-passes, with which no pass runs",
                                       action));
}

static void run_passes(Compilation *c) {
    if (c->uses_legacy_manager)
        optimize_with_legacy_manager(c, EXT_WRITE_NOTHING);
    else if (c->tools.runs_opt)
        optimize(c, EXT_WRITE_NOTHING);
    events_stop_after_errors();
    events_enter_stage(STAGE_RUN);
}

static noreturn void refuse_call(const Request *request, const char *complaint) {
    bool is_of_arguments = request->arguments && strstr(complaint, "argument");
    events_refuse(
        problem_in_field("invalid_value", is_of_arguments ? "arguments" : "function", "%s", complaint));
}

static void set_number(json_t *report, const char *member, int64_t number) {
    json_object_set_new(report, member, json_integer(number));
}

/* Says nothing if several of the request's modules have the same function. */
static void tell_line_in_text(json_t *report, const Request *request, ExtBytes input, LLVMValueRef place) {
    unsigned line = source_line_of(place, input);
    const char *file = NULL;
    for (char *const *name = request->with; name && *name; name++) {
        unsigned other = source_line_of(place, files_content(*name));
        if (line && other)
            return;
        file = other ? *name : file;
        line += other;
    }
    json_set_text(report, "file", file);
    if (line)
        set_number(report, "line", line);
}

static void run(Compilation *c, ExtBytes input) {
    const Request *request = c->request;
    const RunOptions options = {request->function, request->arguments, (uint64_t)request->max_steps};
    run_passes(c);
    LLVMValueRef place = NULL;
    char *complaint = NULL;
    json_t *report = run_module(c->module, &options, &place, &complaint);
    if (!report)
        refuse_call(request, complaint);
    if (place && !json_object_get(report, "line") && !optimize_has_work(c))
        tell_line_in_text(report, request, input, place);
    json_object_set_new(events_reports(), "run", report);
}

static void tell_place(json_t *report, const Request *request, ExtBytes input, LLVMValueRef place) {
    json_set_text(report, "instruction", g_strchug(LLVMPrintValueToString(place)));
    unsigned line = LLVMGetDebugLocLine(place), length = 0;
    const char *file = line ? LLVMGetDebugLocFilename(place, &length) : NULL;
    if (!length) {
        tell_line_in_text(report, request, input, place);
        return;
    }
    json_object_set_new(report, "file", json_text_sized(file, length));
    set_number(report, "line", line);
}

static json_t *report_of(const Comparison *found, Stage stage, LLVMModuleRef reference) {
    static const char *const verdicts[] = {[VERDICT_SAME] = CHECK_SAME,
                                           [VERDICT_MISCOMPILE] = CHECK_MISCOMPILE,
                                           [VERDICT_UNDEFINED_BEHAVIOUR] = CHECK_UNDEFINED_BEHAVIOUR,
                                           [VERDICT_INCONCLUSIVE] = CHECK_INCONCLUSIVE};
    const char *const texts[][2] = {
        {"verdict", verdicts[found->verdict]},
        {"stage", found->verdict == VERDICT_MISCOMPILE ? stage_names[stage] : NULL},
        {"message", found->message},
        {"function", found->function},
        {"arguments", found->arguments},
        {"expected", found->expected},
        {"got", found->got}};
    json_t *report = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i][1])
            json_object_set_new(report, texts[i][0], json_text(texts[i][1]));
    if (found->try_number)
        set_number(report, "try", found->try_number);
    json_object_set(report, "coverage", found->coverage);
    if (found->verdict == VERDICT_MISCOMPILE)
        json_set_text(report, "unchecked_promises", unchecked_promises_drop(reference));
    return report;
}

static void compare(Compilation *c, ExtBytes input, LLVMModuleRef before, const CompareOptions *options) {
    if (!c->uses_legacy_manager)
        pass_runs_watch(c->module, &(PassRunWatcher){0});
    run_passes(c);
    Comparison found = compare_modules(before, c->module, options);
    if (found.complaint)
        refuse_call(c->request, found.complaint);
    json_t *report = report_of(&found, STAGE_PASSES, before);
    if (found.place)
        tell_place(report, c->request, input, found.place);
    if (!c->uses_legacy_manager)
        set_number(report, "pass_runs", pass_runs_count());
    json_object_set_new(events_reports(), "check", report);
    comparison_clear(&found);
}

static json_t *check_back_end(Compilation *c, const CompareOptions *options, CheckStepKind step) {
    LLVMModuleRef reference = back_end_prepare(c);
    if (step == CHECK_STEP_BISECT_CODEGEN)
        return back_end_bisect(c, reference, options);
    Digest code;
    Comparison found = back_end_compare(c, reference, options, &code);
    /* The passes may have removed a function that the input has. */
    if (found.complaint)
        return json_pack("{so}", "why_not_run", json_text(found.complaint));
    json_t *report = report_of(&found, STAGE_CODEGEN, reference);
    json_set_text(report, "code_sha256", code.hex);
    comparison_clear(&found);
    return report;
}

static noreturn void end_with_driver(const Compilation *c, const CompareOptions *options) {
    const char *entry = NULL;
    char *why_not = NULL;
    events_enter_stage(STAGE_RUN);
    LLVMModuleRef driver = driver_make(c->module, options, &entry, &why_not);
    const char *text = driver ? LLVMPrintModuleToString(driver) : "";
    json_object_set_new(events_reports(), "check",
                        json_pack("{so}", driver ? "entry" : "message", json_text(driver ? entry : why_not)));
    events_end_with_output((ExtBytes){text, strlen(text)}, c->output_limit);
}

static void check(Compilation *c, ExtBytes input) {
    const Request *request = c->request;
    const CompareOptions options = {request->function, request->arguments, (unsigned)request->tries,
                                    (unsigned)request->only_try, (uint64_t)request->max_steps};
    CheckStep step;
    check_step_parse(request->check_step, &step);
    if (request->drop_promises)
        unchecked_promises_drop(c->module);
    if (step.kind == CHECK_STEP_DRIVER)
        end_with_driver(c, &options);
    if (request_runs_its_output(request)) {
        json_object_set_new(events_reports(), "check", check_back_end(c, &options, step.kind));
        return;
    }
    /* Options such as -denormal-fp-math change what the input means. */
    LLVMModuleRef before = LLVMCloneModule(c->module);
    if (c->tools.runs_opt)
        optimize_apply_flags(c, before);
    if (step.kind == CHECK_STEP_COMPARE) {
        compare(c, input, before, &options);
        return;
    }
    if (!c->uses_legacy_manager)
        bisection_start(c, before, &options, step);
    run_passes(c);
    bisection_missed_its_runs();
}

ExtBytes examine(Compilation *c, ExtBytes input) {
    if (c->request->action == ACTION_RUN)
        run(c, input);
    else
        check(c, input);
    return (ExtBytes){"", 0};
}
