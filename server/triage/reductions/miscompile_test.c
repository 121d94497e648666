/* The search's notes are the pins: fields of a check that every trial gets, so that it is quick. The best
 * request has none of them, and the conclusion adds only those without which a check misses the fault. */
#include "server/triage/reductions/miscompile_test.h"

#include "schema/check.h"
#include "server/compile/miscompile.h"
#include "server/triage/definitions.h"
#include "server/triage/reductions/conclusion.h"

enum {
    FEWEST_STEPS = 4096,
    STEP_FACTOR = 4,
    MOST_PINNED_STEPS = 1 << 28,
    STEPS_OF_ALL_TRIES = 1 << 22,
    USUAL_TRIES = 100
};

static const json_t *witness_report(const Search *search) {
    return check_report_of(search->witness->result);
}

static Request *with_pins(const Request *request, const json_t *pins) {
    Request *pinned = request_copy(request);
    problem_free(request_set_from_json(pinned, pins));
    return pinned;
}

static bool is_at_same_stage(const Search *search, const Entry *entry) {
    const json_t *report = entry ? check_report_of(entry->result) : NULL;
    return check_verdict_is(report, CHECK_MISCOMPILE) && check_stage(report) == search->stage;
}

/* Machine code need not show poison or undefined behaviour. */
static bool is_elusive(const Entry *entry) {
    const char *got = json_text_or_empty(check_report_of(entry->result), "got");
    return strstr(got, "poison") || strstr(got, "undef");
}

/* A main that no C library could call. No script can run it, not even with a driver. */
static bool calls_odd_main(const Search *search, const Entry *entry) {
    const json_t *report = check_report_of(entry->result);
    return g_str_equal(json_text_or_empty(report, "function"), "main") &&
           ((*json_text_or_empty(report, "arguments") && !search->best.request->arguments) ||
            g_str_equal(json_text_or_empty(report, "message"), CHECK_RESULT_DIFFERS));
}

static Entry *shows(Search *search, const Trial *trial) {
    /* A check makes up the answers of what is only declared, which no linker does. */
    if (trial->module && definitions_are_lost(search->best.module, trial->module))
        return NULL;
    g_autoptr(Request) request = with_pins(trial->request, search->notes);
    request->drop_promises = request->no_bisect = true;
    if (search->stage == STAGE_PASSES)
        request->check_step = check_step_text(&(CheckStep){.kind = CHECK_STEP_COMPARE});
    g_autoptr(Entry) entry = search_run(search, &(Trial){.request = request, .module = trial->module}, NULL);
    if (!is_at_same_stage(search, entry) ||
        (calls_odd_main(search, entry) && !calls_odd_main(search, search->witness)))
        return NULL;
    /* The guilty pass alone may well give poison where the whole pipeline gave a value. */
    bool is_shrinking = g_strcmp0(search->phase, "module") == 0;
    return is_shrinking && is_elusive(entry) && !is_elusive(search->witness) ? NULL : g_steal_pointer(&entry);
}

/* Takes `changes` to the pins, and keeps them if the case shows the fault with them. */
static bool try_pins(Search *search, json_t *changes, const Request *request, Blob *module) {
    g_autoptr(json_t) before = json_copy(search->notes);
    json_object_update_new(search->notes, changes);
    if (search_try(search, request, module, true))
        return true;
    json_object_clear(search->notes);
    json_object_update(search->notes, before);
    return false;
}

/* Many candidates loop for ever. Twice the steps that suffice leave room for those that only take another
 * way. */
static void limit_steps(Search *search) {
    int64_t given = search->best.request->max_steps, steps = FEWEST_STEPS, started = 0;
    for (;; steps *= STEP_FACTOR) {
        if (steps > (given ? given : MOST_PINNED_STEPS) || search_has_stopped(search))
            return;
        started = g_get_monotonic_time();
        if (try_pins(search, json_pack("{sI}", "max_steps", (json_int_t)steps), search->best.request,
                     search->best.module))
            break;
    }
    search_allow_time(search, g_get_monotonic_time() - started);
    json_object_set_new(search->notes, "max_steps", json_integer(2 * steps));

    /* The tries are made up from the module, so the one that shows the fault changes as that shrinks. */
    json_int_t witness = json_integer_value(json_object_get(witness_report(search), "try"));
    json_object_set_new(search->notes, "tries",
                        json_integer(MAX(witness, CLAMP(STEPS_OF_ALL_TRIES / steps, 1, USUAL_TRIES))));
}

static void skip_to_guilty_pass(Search *search, const Result *check) {
    const char *pipeline = json_get_text(check_report_of(check), "pass_pipeline");
    g_autoptr(Request) request = request_copy(search->best.request);
    g_autoptr(Problem) problem = pipeline ? request_set_from_text(request, "passes", pipeline) : NULL;
    g_clear_pointer(&request->with, g_strfreev);
    g_clear_pointer(&request->link, g_strfreev);
    request->only_try = 0;
    if (pipeline && !problem)
        search_try(search, request, check->output, true);
}

/* The function with only what it needs, or NULL. */
static Entry *extract(Search *search, const char *function, Blob *module) {
    g_autoptr(Request) request = request_copy_as_compile(search->best.request);
    g_autofree char *option = g_strconcat("-internalize-public-api-list=", function, NULL);
    g_autoptr(Problem) problem = request_set_from_text(request, "passes", "internalize,globaldce");
    request->emit = EMIT_IR;
    g_autoptr(Entry) entry = search_run(search, &(Trial){request, option, module, NULL}, NULL);
    return entry && entry->result->status == STATUS_OK ? g_steal_pointer(&entry) : NULL;
}

/* Calling the function that went wrong does away with all that led to it, at one stroke. */
static bool focus_on(Search *search, const char *function) {
    const Request *request = search->best.request;
    if (!function || g_str_equal(function, "main") || module_is_bitcode(search->best.module) ||
        request->with ||
        ((request->function || request->arguments) && g_strcmp0(request->function, function) != 0))
        return false;
    g_autoptr(Blob) exported = definitions_export(search->best.module, function);
    g_autoptr(Entry) alone = extract(search, function, exported);
    g_autoptr(json_t) pins = json_pack("{so sI}", "function", json_text(function), "tries",
                                       (json_int_t)MAX(request->tries, USUAL_TRIES));
    return (alone && try_pins(search, json_incref(pins), request, alone->result->output)) ||
           try_pins(search, json_incref(pins), request, exported);
}

static Problem *no_miscompile(const Entry *entry) {
    const Result *result = entry->result;
    const json_t *report = check_report_of(result);
    const char *message = report ? json_get_text(report, "message") : result_first_error(result).message;
    const char *reason = status_is_failure(result->status)      ? "the compiler fails"
                         : !report                              ? "the compiler reports an error"
                         : check_verdict_is(report, CHECK_SAME) ? "the check finds no difference"
                         : check_verdict_is(report, CHECK_UNDEFINED_BEHAVIOUR)
                             ? "the input has undefined behaviour"
                             : "the check is inconclusive";
    return problem_with_hint(
        problem_new(422, "no_miscompile", "there is no miscompile to reduce: on LLVM %s %s%s%s", entry->llvm,
                    reason, message ? ": " : "", message ? message : ""),
        g_strdup(status_is_failure(result->status) ? "to reduce that failure, leave out --miscompile"
                                                   : "irmill check, with the same options, tells more"));
}

static Problem *confirm(Search *search) {
    Problem *problem = NULL;
    search->best.request->no_bisect = false;
    int64_t started = g_get_monotonic_time();
    g_autoptr(Entry) check = search_run_original(search, search->best.request, &problem);
    if (!check)
        return problem;
    const json_t *report = check_report_of(check->result);
    if (!check_verdict_is(report, CHECK_MISCOMPILE))
        return no_miscompile(check);
    search->stage = check_stage(report);
    search->witness = entry_ref(check);
    search_allow_time(search, g_get_monotonic_time() - started);

    const char *called = json_get_text(report, "function");
    if (g_strcmp0(called, "main") != 0)
        json_set_text(search->notes, "function", called);
    search_enter_phase(search, "passes");
    skip_to_guilty_pass(search, check->result);
    limit_steps(search);
    if (focus_on(search, json_get_text(report, "pass_function")) || focus_on(search, called))
        limit_steps(search);
    return NULL;
}

static const char *const pins_by_need[] = {"function", "drop_promises", "tries", "max_steps"};

/* A whole check, which names the pass, with as few of the pins as will do. False if none could be run. */
static bool check_afresh(Search *search) {
    g_autoptr(json_t) pins = json_object();
    search->trial_ms = 0;
    for (size_t i = 0;; i++) {
        g_autoptr(Request) request = with_pins(search->best.request, pins);
        g_autoptr(Entry) entry = search_run(search, &(Trial){.request = request}, NULL);
        if (is_at_same_stage(search, entry)) {
            search_accept(search, request, search->best.module, g_steal_pointer(&entry));
            return true;
        }
        if (i == G_N_ELEMENTS(pins_by_need))
            return false;
        json_object_set(pins, pins_by_need[i], json_object_get(search->notes, pins_by_need[i]));
    }
}

/* The last trial stands in for the check, and so names no pass. */
static void settle_for_trial(Search *search) {
    g_autoptr(Result) result = result_new(STATUS_OK, EMIT_NONE);
    json_object_update(result->details, search->witness->result->details);
    miscompile_add_crash(result, search->compiler->settings->node);
    g_autoptr(Request) request = with_pins(search->best.request, search->notes);
    search_accept(search, request, search->best.module, task_entry(&search->best, result));
}

static void conclude(Search *search, json_t *result) {
    json_object_set_new(search->notes, "drop_promises", json_true());
    if (!check_afresh(search))
        settle_for_trial(search);
    json_object_set(result, "check", check_report_of(search->witness->result));
    json_set_text(result, "pass", json_get_text(witness_report(search), "pass"));
    conclusion_record_and_compare(search, 1, result);
}

const ReductionTest miscompile_test = {.confirm = confirm,
                                       .shows = shows,
                                       .conclude = conclude,
                                       .useless_deltas = "function-bodies,global-initializers"};
