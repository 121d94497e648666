#include "server/compile/check_plan.h"

#include "schema/check.h"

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

/* The passes are not at fault, as far as can be told. A step that runs the machine code starts here. */
static void check_back_end(Check *check) {
    const json_t *pass_runs = json_object_get(check->report, "pass_runs");
    bool has_back_end = emit_runs_codegen(check->request->emit);
    if (has_back_end)
        add_to_summary(check, "Only the passes were checked: the back end's code was compiled, but not run.");
    if (check_verdict_is(check->report, CHECK_SAME) && pass_runs && !json_integer_value(pass_runs))
        give_no_verdict(check, has_back_end ? "no pass ran, and the back end's code was not run"
                                            : "no pass ran, so the module was only compared with itself");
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

static const char *how_it_ended(const Result *result) {
    return result->status == STATUS_TIMEOUT  ? "ran out of time; timeout_ms raises the limit"
           : result->status == STATUS_MEMORY ? "ran out of memory; memory_mb raises the limit"
                                             : "failed";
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
    if (json_get_text(found, "pass")) {
        check->before_pass = blob_ref(result->output);
        check->pipelines = json_to_texts(json_object_get(found, "pass_pipelines"));
        try_pass_alone(check);
    } else if (!json_get_text(found, "why_no_pass")) {
        json_object_set_new(check->report, "why_no_pass",
                            json_sprintf("the bisection %s", how_it_ended(result)));
    }
}

/* False if the report's call cannot be asked for. */
static bool narrow_to_witness(Request *request, const json_t *report) {
    const char *function = json_text_or_empty(report, "function");
    g_autoptr(json_t) fields = json_object();
    if (!g_str_equal(function, "main"))
        json_set_text(fields, "function", function);
    if (number_in(report, "try"))
        json_object_set(fields, "only_try", json_object_get(report, "try"));
    g_autoptr(Problem) problem = request_set_from_json(request, fields);
    return !problem;
}

static void bisect(Check *check) {
    int64_t pass_runs = number_in(check->report, "pass_runs");
    if (plan_task(check->plan)->request->no_bisect)
        return;
    if (pass_runs <= 0 || pass_runs > G_MAXINT)
        json_set_text(check->report, "why_no_pass", "only the new pass manager's passes can be bisected");
    else if (!narrow_to_witness(check->request, check->report))
        json_set_text(check->report, "why_no_pass", "the call that shows the difference cannot be repeated");
    else
        ask_step(check, (CheckStep){CHECK_STEP_BISECT, 0, pass_runs}, NULL, on_bisected);
}

static void take_report(Check *check, const json_t *report) {
    json_decref(check->report);
    check->report = json_deep_copy(report);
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
        "the passes changed the result, but %s once the input is without %s. The interpreter cannot tell "
        "whether the input keeps those promises, so either may be at fault",
        outcome, json_text_or_empty(check->report, "unchecked_promises"));
    give_no_verdict(check, message);
}

/* The compile has kept within the limits, so it is the interpreter that did not. */
static json_t *report_of_limit(const Result *result) {
    return json_pack("{ss so s{ss s[] s[]}}", "verdict", CHECK_INCONCLUSIVE, "message",
                     json_sprintf("the comparison %s", how_it_ended(result)), "coverage", "summary",
                     "Nothing was compared.", "compared", "not_compared");
}

static void on_compared(Check *check, Result *result) {
    bool hit_limit = result->status == STATUS_TIMEOUT || result->status == STATUS_MEMORY;
    if (hit_limit) {
        check->report = report_of_limit(result);
        return;
    }
    if (!check_report_of(result)) {
        check->failure = result_ref(result);
        return;
    }
    take_report(check, check_report_of(result));
    if (!check_verdict_is(check->report, CHECK_MISCOMPILE)) {
        check_back_end(check);
    } else if (json_get_text(check->report, "unchecked_promises") && !check->request->drop_promises) {
        check->request->drop_promises = true;
        ask_step(check, (CheckStep){.kind = CHECK_STEP_COMPARE}, NULL, on_compared_without_promises);
    } else {
        bisect(check);
    }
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

static void add_timings(json_t *sums, const Result *result) {
    const char *stage;
    const json_t *time;
    json_object_foreach (json_object_get(result->details, "timings_ms"), stage, time)
        json_object_set_new(
            sums, stage,
            json_real(json_number_value(json_object_get(sums, stage)) + json_number_value(time)));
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
    return result;
}

static Result *plan_check(Plan *plan, Entry *const *entries, size_t count, Problem **problem) {
    Check *check = count ? plan_state(plan) : start(plan);
    if (count) {
        Listener *listener = check->listener;
        check->listener = NULL;
        add_timings(check->timings, entries[0]->result);
        listener(check, entries[0]->result);
    }
    *problem = g_steal_pointer(&check->problem);
    if (*problem || check->listener)
        return NULL;
    return check->failure ? result_ref(check->failure) : conclude(check);
}

PlanStep *plan_for(const Request *request) {
    return request->action == ACTION_CHECK && !request->check_step ? plan_check : plan_one_job;
}
