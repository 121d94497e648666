#include "server/triage/bundles/wrong_code.h"

#include "schema/check.h"
#include "server/triage/definitions.h"
#include "server/triage/module_form.h"

#define DRIVER_FILE "<driver>.ll"
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

void showing_clear(Showing *showing) {
    json_decref(showing->check);
    blob_unref(showing->driver);
    g_free(showing->expected);
    g_free(showing->why_hidden);
}

static void set_module(Reproducer *reproducer, Blob *module) {
    if (g_str_equal(blob_digest(module)->hex, blob_digest(reproducer->module)->hex))
        return;
    blob_unref(reproducer->module);
    reproducer->module = blob_ref(module);
    reproducer->request->only_try = 0; /* the tries are made up from the module */
}

static void advance(Reproducer *reproducer, Blob *module, const char *passes) {
    g_autofree char *old = reproducer->request->passes;
    reproducer->request->passes = g_strdup(passes);
    set_module(reproducer, module);
    g_clear_pointer(&reproducer->request->with, g_strfreev);
    g_clear_pointer(&reproducer->request->link, g_strfreev);
    g_clear_pointer(&reproducer->request->kernel_attributes, g_strfreev);
}

/* NULL unless it succeeds. */
static Result *compile_to_text(Runner *runner, const Reproducer *reproducer, bool with_passes) {
    g_autoptr(Request) request = request_copy_as_compile(reproducer->request);
    request->emit = EMIT_IR;
    if (!with_passes)
        g_clear_pointer(&request->passes, g_free);
    g_autoptr(Result) result = runner_run(runner, request, reproducer->module);
    return result && result->status == STATUS_OK ? g_steal_pointer(&result) : NULL;
}

void wrong_code_isolate(Runner *runner, const CrashRecord *record, Reproducer *reproducer) {
    Request *request = reproducer->request;
    bool is_of_passes = record->crash.stage == STAGE_PASSES;
    request->emit = is_of_passes ? EMIT_IR : EMIT_OBJ;
    request->no_bisect = false;
    g_autoptr(Result) check = is_of_passes ? runner_run(runner, request, reproducer->module) : NULL;
    const char *alone = check ? json_get_text(check_report_of(check), "pass_pipeline") : NULL;
    if (alone) {
        advance(reproducer, check->output, alone);
    } else if (request->with || request->link || request->kernel_attributes ||
               module_is_bitcode(reproducer->module) || (!is_of_passes && request->passes)) {
        g_autoptr(Result) text = compile_to_text(runner, reproducer, !is_of_passes);
        if (text)
            advance(reproducer, text->output, is_of_passes ? request->passes : NULL);
    }
    /* A driver can call only what is exported. */
    g_autoptr(Blob) exported = request->function && !module_is_bitcode(reproducer->module)
                                   ? definitions_export(reproducer->module, request->function)
                                   : blob_ref(reproducer->module);
    set_module(reproducer, exported);
}

/* The report of a run or a check of the module with its driver, or NULL. */
static json_t *examine(Runner *runner, const Reproducer *reproducer, Blob *module, Action action) {
    const Showing *showing = &reproducer->showing;
    g_autoptr(Request) request = request_copy_as_compile(reproducer->request);
    g_clear_pointer(&request->passes, g_free);
    request->emit = action == ACTION_RUN ? EMIT_IR : request->emit;
    request->action = action;
    request->no_bisect = action == ACTION_CHECK;
    request->function = showing->wraps_main ? g_strdup(CHECK_WRAPPED_MAIN) : NULL;
    g_autoptr(Problem) problem =
        showing->driver ? file_set_add(&request->files, DRIVER_FILE, showing->driver, NULL) : NULL;
    if (showing->driver && !problem)
        problem = request_set_from_text(request, "with", DRIVER_FILE);
    g_autoptr(Result) result = problem ? NULL : runner_run(runner, request, module);
    const json_t *reports = result ? json_object_get(result->details, "reports") : NULL;
    return json_incref(json_object_get(reports, action_names[action]));
}

static bool outcome_is(const json_t *run, const char *outcome) {
    return g_str_equal(json_text_or_empty(run, "outcome"), outcome);
}

/* As the script words it. NULL, with `why`, unless every run of the machine code must give it. */
static char *answer_of(const json_t *run, char **why) {
    const char *printed = json_text_or_empty(run, "stdout"), *open = json_get_text(run, "depends_on");
    if (!outcome_is(run, "finished"))
        *why =
            g_strdup(json_get_text(run, "message") ? json_get_text(run, "message") : "it could not be run");
    else if (open)
        *why = g_strconcat("what it does depends on ", open, NULL);
    else if (strstr(printed, REPLACEMENT_CHARACTER))
        *why = g_strdup("what it prints is not text");
    else
        return g_strdup_printf("%s[exit status %d]\n", printed,
                               (int)(json_integer_value(json_object_get(run, "exit_status")) & 0xff));
    return NULL;
}

/* A hang shows as well as a wrong answer does. */
static char *why_after_may_hide(Runner *runner, const Reproducer *reproducer) {
    g_autoptr(Result) after = compile_to_text(runner, reproducer, true);
    g_autoptr(json_t) run = after ? examine(runner, reproducer, after->output, ACTION_RUN) : NULL;
    if (outcome_is(run, "deadlock") || outcome_is(run, "step_limit"))
        return NULL;
    g_autofree char *why = NULL, *answer = answer_of(run, &why);
    if (outcome_is(run, "undefined_behaviour"))
        return g_strconcat(
            "The difference is new poison or undefined behaviour, which machine code may not show: ", why,
            NULL);
    if (!answer)
        return g_strconcat(
            "Machine code may not show the difference, as the run after the passes has no certain answer: ",
            why, NULL);
    return g_str_equal(answer, reproducer->showing.expected)
               ? g_strdup("The difference is in nothing that is printed, so machine code may not show it")
               : NULL;
}

static char *why_back_end_may_hide(Runner *runner, const Reproducer *reproducer) {
    g_autoptr(json_t) check = examine(runner, reproducer, reproducer->module, ACTION_CHECK);
    const char *message = json_text_or_empty(check, "message");
    return check_verdict_is(check, CHECK_MISCOMPILE) && !strstr(message, "standard error")
               ? NULL
               : g_strdup("The difference was not seen in what is printed, so the script may not show it");
}

/* NULL, or why there can be none. */
static char *make_driver(Runner *runner, Reproducer *reproducer) {
    Showing *showing = &reproducer->showing;
    if (g_str_equal(json_text_or_empty(showing->check, "function"), "main"))
        return NULL;
    g_autoptr(Request) request = request_copy(reproducer->request);
    request->check_step = check_step_text(&(CheckStep){.kind = CHECK_STEP_DRIVER});
    g_autoptr(Result) result = check_narrow_to_witness(request, showing->check)
                                   ? runner_run(runner, request, reproducer->module)
                                   : NULL;
    const json_t *report = result ? check_report_of(result) : NULL;
    const char *entry = json_get_text(report, "entry"), *message = json_get_text(report, "message");
    if (!entry)
        return g_strdup(message ? message : "no driver could be made for the call");
    showing->driver = blob_ref(result->output);
    showing->wraps_main = g_str_equal(entry, CHECK_WRAPPED_MAIN);
    return NULL;
}

char *wrong_code_find_showing(Runner *runner, const CrashRecord *record, Reproducer *reproducer) {
    Showing *showing = &reproducer->showing;
    reproducer->request->no_bisect = true;
    g_autoptr(Result) result = runner_run(runner, reproducer->request, reproducer->module);
    json_t *check = result ? check_report_of(result) : NULL;
    if (!check)
        return g_strdup("the check did not get as far as a verdict");
    if (!check_verdict_is(check, CHECK_MISCOMPILE) || check_stage(check) != record->crash.stage)
        return g_strconcat("the check's verdict was ", json_text_or_empty(check, "verdict"), NULL);
    showing->check = json_incref(check);

    g_autofree char *why = make_driver(runner, reproducer);
    g_autoptr(json_t) before = why ? NULL : examine(runner, reproducer, reproducer->module, ACTION_RUN);
    showing->expected = why ? NULL : answer_of(before, &why);
    if (!showing->expected)
        showing->why_hidden =
            g_strconcat("Stock tools cannot run this case to a certain answer: ", why, NULL);
    else if (record->crash.stage == STAGE_PASSES)
        showing->why_hidden = why_after_may_hide(runner, reproducer);
    else
        showing->why_hidden = why_back_end_may_hide(runner, reproducer);
    return NULL;
}
