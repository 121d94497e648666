#include "server/compile/check_plan.h"

#include "schema/check.h"
#include "server/compile/interpreter_failure.h"
#include "server/compile/ledger.h"
#include "server/compile/miscompile.h"

/* A job decides nothing but its own result, so it cannot keep a plan going. */
enum { MOST_BISECTION_JOBS = 16, MOST_PIPELINES_TRIED = 8 };

typedef struct Check Check;

/* Hears how the last job ended. It asks for the next one, or else the report is complete. */
typedef void Listener(Check *check, Result *result);

struct Check {
    Plan *plan;
    Listener *listener; /* NULL unless a job has been asked for */
    Problem *problem;
    Result *failure; /* stands in for the report */

    Result *compiled;
    Request *request; /* of the next job */
    json_t *report, *timings;

    int bisection_jobs;
    Blob *before_pass; /* the module that the guilty pass got */
    GStrv pipelines;   /* each may be that pass by itself */
    size_t pipelines_tried;
};

static void free_check(void *data) {
    Check *check = data;
    problem_free(check->problem);
    result_unref(check->failure);
    result_unref(check->compiled);
    request_free(check->request);
    json_decref(check->report);
    json_decref(check->timings);
    blob_unref(check->before_pass);
    g_strfreev(check->pipelines);
    g_free(check);
}

static void ask(Check *check, const Request *request, Blob *module, Listener *listener) {
    check->problem = plan_ask(check->plan, request, module);
    check->listener = listener;
}

static void ask_step(Check *check, CheckStep step, Blob *module, Listener *listener) {
    g_free(check->request->check_step);
    check->request->check_step = check_step_text(&step);
    ask(check, check->request, module ? module : plan_task(check->plan)->module, listener);
}

static int64_t number_in(const json_t *report, const char *member) {
    return json_integer_value(json_object_get(report, member));
}

static void add_to_summary(Check *check, const char *sentence) {
    json_t *coverage = json_object_get(check->report, "coverage");
    const char *summary = json_text_or_empty(coverage, "summary");
    const char *gap = !*summary ? "" : g_str_has_suffix(summary, ".") ? " " : ". ";
    g_autofree char *longer = g_strconcat(summary, gap, sentence, NULL);
    json_set_text(coverage, "summary", longer);
}

static void give_no_verdict(Check *check, const char *message) {
    json_set_text(check->report, "verdict", CHECK_INCONCLUSIVE);
    json_set_text(check->report, "message", message);
    json_object_del(check->report, "stage");
}

static Listener on_pass_alone;

/* A pipeline may have a pass several times, with other parameters, and LLVM does not tell which one runs. */
static void try_pass_alone(Check *check) {
    const char *pipeline = check->pipelines ? check->pipelines[check->pipelines_tried] : NULL;
    if (!pipeline || check->pipelines_tried++ == MOST_PIPELINES_TRIED)
        return;
    Request *request = check->request;
    g_autoptr(Problem) problem = request_set_from_text(request, "passes", pipeline);
    if (problem)
        return;
    g_clear_pointer(&request->with, g_strfreev);
    g_clear_pointer(&request->link, g_strfreev);
    request->only_try = 0; /* the tries are made up from the module, which is another now */
    request->drop_promises = false;
    ask_step(check, (CheckStep){.kind = CHECK_STEP_COMPARE}, check->before_pass, on_pass_alone);
}

static void on_pass_alone(Check *check, Result *result) {
    if (check_verdict_is(check_report_of(result), CHECK_MISCOMPILE))
        json_set_text(check->report, "pass_pipeline", check->request->passes);
    else
        try_pass_alone(check);
}

static char *tell_ending(const char *subject, const Result *result) {
    g_autofree char *ending = how_job_ended(result);
    return g_strconcat(subject, " ", ending, NULL);
}

static void on_bisected(Check *check, Result *result) {
    static const char *const told[] = {"pass", "pass_function", "pass_run", "before", "after", "why_no_pass"};
    const json_t *found = check_report_of(result);
    const char *next = json_get_text(found, "next_step");
    CheckStep step;
    if (next && check_step_parse(next, &step) && ++check->bisection_jobs < MOST_BISECTION_JOBS) {
        ask_step(check, step, NULL, on_bisected);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(told); i++)
        json_object_set(check->report, told[i], json_object_get(found, told[i]));
    if (json_get_text(found, "pass") && !request_runs_its_output(check->request)) {
        check->before_pass = blob_ref(result->output);
        check->pipelines = json_to_texts(json_object_get(found, "pass_pipelines"));
        try_pass_alone(check);
    } else if (!json_get_text(found, "pass") && !json_get_text(found, "why_no_pass")) {
        g_autofree char *reason = tell_ending("the bisection", result);
        json_set_text(check->report, "why_no_pass", reason);
    }
}

static void bisect(Check *check) {
    int64_t pass_runs = number_in(check->report, "pass_runs");
    if (plan_task(check->plan)->request->no_bisect)
        return;
    bool is_of_back_end = request_runs_its_output(check->request);
    if (!is_of_back_end && (pass_runs <= 0 || pass_runs > G_MAXINT))
        json_set_text(check->report, "why_no_pass", "only the new pass manager's passes can be bisected");
    else if (!check_narrow_to_witness(check->request, check->report))
        json_set_text(check->report, "why_no_pass", "the call that shows the difference cannot be repeated");
    else
        ask_step(check,
                 (CheckStep){is_of_back_end ? CHECK_STEP_BISECT_CODEGEN : CHECK_STEP_BISECT, 0, pass_runs},
                 NULL, on_bisected);
}

static void take_report(Check *check, const json_t *report) {
    json_decref(check->report);
    check->report = json_deep_copy(report);
    json_object_del(check->report, "code_sha256");
}

static Listener on_compared_without_promises;

/* The report is of a difference, which the last job found. */
static void follow_difference(Check *check) {
    if (json_get_text(check->report, "unchecked_promises") && !check->request->drop_promises) {
        check->request->drop_promises = true;
        ask(check, check->request, plan_task(check->plan)->module, on_compared_without_promises);
    } else {
        bisect(check);
    }
}

static void on_compared_without_promises(Check *check, Result *result) {
    const json_t *report = check_report_of(result);
    if (check_verdict_is(report, CHECK_MISCOMPILE)) {
        take_report(check, report);
        bisect(check);
        return;
    }
    const char *outcome =
        check_verdict_is(report, CHECK_SAME) ? "the difference goes away" : "the two could not be compared";
    g_autofree char *message = g_strdup_printf(
        "the %s changed the result, but %s once the input is without %s. The interpreter cannot tell "
        "whether the input keeps those promises, so either may be at fault",
        request_runs_its_output(check->request) ? "back end" : "passes", outcome,
        json_text_or_empty(check->report, "unchecked_promises"));
    give_no_verdict(check, message);
}

static void leave_back_end(Check *check, const char *reason) {
    const json_t *pass_runs = json_object_get(check->report, "pass_runs");
    g_autofree char *sentence = reason ? g_strdup_printf("Only the passes were checked: %s.", reason) : NULL;
    if (sentence)
        add_to_summary(check, sentence);
    if (!check_verdict_is(check->report, CHECK_SAME) || !pass_runs || json_integer_value(pass_runs))
        return;
    g_autofree char *message = g_strconcat("no pass ran, ",
                                           reason ? "and the machine code was not compared: "
                                                  : "so the module was only compared with itself",
                                           reason, NULL);
    give_no_verdict(check, message);
}

static void add_gaps_of_back_end(Check *check, const json_t *coverage) {
    json_t *gaps = json_object_get(json_object_get(check->report, "coverage"), "not_compared"), *gap;
    size_t i;
    json_array_foreach (json_object_get(coverage, "not_compared"), i, gap) {
        json_t *copy = json_copy(gap);
        json_object_set_new(copy, "reason",
                            json_sprintf("as machine code: %s", json_text_or_empty(gap, "reason")));
        json_array_append_new(gaps, copy);
    }
}

static void on_back_end_compared(Check *check, Result *result) {
    const json_t *report = check_report_of(result);
    json_t *coverage = json_object_get(report, "coverage");
    g_autofree char *failure = tell_ending("the job that runs the machine code", result);
    if (!coverage) {
        leave_back_end(check, report ? json_text_or_empty(report, "why_not_run") : failure);
    } else if (!check->request->drop_promises && !g_str_equal(json_text_or_empty(report, "code_sha256"),
                                                              blob_digest(check->compiled->output)->hex)) {
        leave_back_end(check, "the compile gave other code when it ran again");
    } else if (check_verdict_is(report, CHECK_MISCOMPILE)) {
        take_report(check, report);
        follow_difference(check);
    } else if (check_verdict_is(report, CHECK_SAME)) {
        g_autofree char *sentence =
            g_strconcat("Machine code: ", json_text_or_empty(coverage, "summary"), NULL);
        json_object_set_new(json_object_get(check->report, "coverage"), "machine_code",
                            json_deep_copy(coverage));
        add_to_summary(check, sentence);
        add_gaps_of_back_end(check, coverage);
    } else {
        leave_back_end(check, "no run of the machine code could be compared");
        add_gaps_of_back_end(check, coverage);
    }
}

/* The passes are not at fault, as far as can be told. */
static void check_back_end(Check *check) {
    const Request *request = check->request;
    if (!emit_runs_codegen(request->emit) || check_verdict_is(check->report, CHECK_UNDEFINED_BEHAVIOUR))
        leave_back_end(check, NULL);
    else if (!emit_may_run(request->emit))
        leave_back_end(check, CHECK_RUNS_ONE_TARGET);
    else if (request->no_machine_code)
        leave_back_end(check, "running the machine code takes the right " MACHINE_CODE_RIGHT
                              ", and a request without no_machine_code");
    else
        ask_step(check, (CheckStep){.kind = CHECK_STEP_CODEGEN}, NULL, on_back_end_compared);
}

static json_t *report_of_failure(const Result *result) {
    g_autofree char *message = tell_ending("the comparison", result);
    return json_pack("{ss so s{ss s[] s[]}}", "verdict", CHECK_INCONCLUSIVE, "message", json_text(message),
                     "coverage", "summary", "Nothing was compared.", "compared", "not_compared");
}

static void on_compared(Check *check, Result *result) {
    /* The compile has kept within the limits, so it is the interpreter that did not. */
    bool hit_limit = result->status == STATUS_TIMEOUT || result->status == STATUS_MEMORY;
    if (hit_limit || result_failed_in_interpreter(result)) {
        check->report = report_of_failure(result);
        return;
    }
    if (!check_report_of(result)) {
        check->failure = result_ref(result);
        return;
    }
    take_report(check, check_report_of(result));
    if (check_verdict_is(check->report, CHECK_MISCOMPILE))
        follow_difference(check);
    else
        check_back_end(check);
}

static void on_compiled(Check *check, Result *result) {
    check->compiled = result_ref(result);
    if (result->status == STATUS_OK)
        ask_step(check, (CheckStep){.kind = CHECK_STEP_COMPARE}, NULL, on_compared);
    else
        check->failure = result_ref(result);
}

static Check *start(Plan *plan) {
    const Task *task = plan_task(plan);
    Check *check = g_new(Check, 1);
    *check = (Check){.plan = plan, .request = request_copy(task->request), .timings = json_object()};
    check->request->no_bisect = false; /* so that both kinds of check share their jobs */
    plan_set_state(plan, check, free_check);
    g_autoptr(Request) plain = request_copy_as_compile(task->request);
    ask(check, plain, task->module, on_compiled);
    return check;
}

/* All that the compile told, with the report, and in place of its output the guilty pass's input. */
static Result *conclude(const Check *check) {
    Result *result = result_new(STATUS_OK, check->before_pass ? EMIT_IR : EMIT_NONE);
    result->output = check->before_pass ? blob_ref(check->before_pass) : blob_copy("", 0);
    result->artifacts = file_set_copy(&check->compiled->artifacts);
    json_object_update(result->details, check->compiled->details);
    json_t *reports = json_copy(json_object_get(result->details, "reports"));
    json_object_set(reports, "check", check->report);
    json_object_set_new(result->details, "reports", reports);
    json_object_set(result->details, "timings_ms", check->timings);
    miscompile_add_crash(result, plan_task(check->plan)->owner.limits->node);
    return result;
}

Result *plan_check(Plan *plan, Entry *const *entries, size_t count, Problem **problem) {
    Check *check = count ? plan_state(plan) : start(plan);
    if (count) {
        Listener *listener = check->listener;
        check->listener = NULL;
        ledger_add_timings(check->timings, entries[0]->result);
        listener(check, entries[0]->result);
    }
    *problem = g_steal_pointer(&check->problem);
    if (*problem || check->listener)
        return NULL;
    return check->failure ? result_ref(check->failure) : conclude(check);
}
