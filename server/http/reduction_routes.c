/* /v1/reductions: start, follow and cancel. Every step is deferred, since a module may be large. */
#include "server/compile/steps.h"
#include "server/http/routes.h"
#include "server/http/task_body.h"
#include "server/triage/reductions/crash_test.h"
#include "server/triage/reductions/error_test.h"
#include "server/triage/reductions/miscompile_test.h"
#include "server/triage/reductions/reductions.h"

static Problem *read_budget(const json_t *value, const Settings *settings, int64_t *budget_ms) {
    int64_t most = settings->max_reduction_ms;
    *budget_ms = json_is_null(value) ? MIN(DEFAULT_REDUCTION_BUDGET_MS, most) : json_integer_value(value);
    if (json_is_string(value))
        g_ascii_string_to_signed(json_string_value(value), 10, 1, most, budget_ms, NULL);
    if (*budget_ms >= 1 && *budget_ms <= most)
        return NULL;
    return problem_in_field("invalid_value", "budget_ms",
                            "budget_ms must be a whole number from 1 to %" G_GINT64_FORMAT, most);
}

/* The fields that the request gives replace the record's, and so does each of its files. */
static Problem *read_crash(const Exchange *exchange, const json_t *id, Task *task) {
    if (!json_is_string(id))
        return problem_in_field("invalid_value", "crash", "crash must be the id of a crash record");
    if (task->module && blob_size(task->module))
        return problem_in_field("conflicting_input", "crash", "give a module or crash, but not both");
    g_autoptr(CrashRecord) record = NULL;
    Problem *problem = crash_store_load(exchange_service(exchange)->crashes, exchange_namespace(exchange),
                                        json_string_value(id), &record);
    if (problem)
        return problem;
    g_autoptr(json_t) fields = request_to_json(record->request), given = request_to_json(task->request);
    json_object_update(fields, given);
    json_object_del(fields, "files");
    g_autoptr(Request) own = g_steal_pointer(&task->request);
    task_clear(task);
    *task = (Task){.request = request_new(), .module = blob_ref(record->module)};
    problem = request_set_from_json(task->request, fields);
    task->request->files = file_set_copy(&own->files);
    FOR_EACH_FILE (file, &record->request->files)
        if (!problem && !file_set_find(&own->files, file->name))
            problem = file_set_add(&task->request->files, file->name, file->bytes, NULL);
    return problem;
}

/* In a query it is a text, which may be empty. */
static Problem *read_miscompile(const json_t *value, Request *request) {
    const char *text = json_is_string(value) ? json_string_value(value) : "?";
    if (json_is_true(value) || g_strv_contains((const char *[]){"", "1", "true", "True", NULL}, text))
        request->action = ACTION_CHECK;
    else if (!json_is_null(value) && !json_is_false(value) &&
             !g_strv_contains((const char *[]){"0", "false", "False", NULL}, text))
        return problem_in_field("invalid_value", "miscompile", "miscompile must be true or false");
    return NULL;
}

/* The record of a miscompile has a check as its request. That of a crash in one of a check's jobs has a step.
 */
static Problem *choose_test(const json_t *own, Request *request, ReductionOrder *order) {
    const json_t *error = json_object_get(own, "error");
    Problem *problem = read_miscompile(json_object_get(own, "miscompile"), request);
    bool is_miscompile = request->action == ACTION_CHECK && !request->check_step;
    order->test = is_miscompile ? &miscompile_test : json_is_null(error) ? &crash_test : &error_test;
    if (problem || json_is_null(error))
        return problem;
    if (is_miscompile)
        return problem_in_field("invalid_value", "error", "reduce a miscompile or an error, but not both");
    order->pattern = error_test_pattern(json_string_value(error), &problem);
    return problem;
}

static Problem *read_order(const Exchange *exchange, Task *task, ReductionOrder *order) {
    g_autoptr(json_t) own = json_pack("{snsnsnsn}", "budget_ms", "crash", "error", "miscompile");
    Problem *problem = task_body_parse(exchange, task, own);
    if (!problem)
        problem =
            read_budget(json_object_get(own, "budget_ms"), exchange_limits(exchange), &order->budget_ms);
    if (!problem && !json_is_null(json_object_get(own, "crash")))
        problem = read_crash(exchange, json_object_get(own, "crash"), task);
    if (!problem && !task->module)
        problem = problem_in_field("missing_input", "ir", "a reduction needs one of ir, bitcode and crash");
    problem = problem ? problem : choose_test(own, task->request, order);
    /* Trials are many, so they run in warm workers and keep no trace. */
    task->request->fresh_worker = task->request->trace = false;
    task->request->cache = CACHE_USE;
    problem = problem ? problem : task_body_complete(exchange, task, blob_digest(task->module));
    return problem ? problem : compile_gather(&exchange_service(exchange)->compiler, task);
}

static void start(Exchange *exchange) {
    Task task = {0};
    ReductionOrder order = {0};
    Problem *problem = read_order(exchange, &task, &order);
    exchange_name_module(exchange, task.request);
    json_t *reduction =
        problem ? NULL : reductions_start(exchange_service(exchange)->reductions, &task, &order, &problem);
    g_clear_pointer(&order.pattern, g_regex_unref);
    task_clear(&task);
    if (!reduction) {
        exchange_refuse(exchange, problem);
        return;
    }
    exchange_add_header(exchange, "Location", json_get_text(reduction, "url"));
    exchange_reply_json(exchange, 202, reduction);
}

void handle_start_reduction(Exchange *exchange) {
    const Caller *caller = exchange_caller(exchange);
    if (caller->role == ROLE_ANONYMOUS && !exchange_limits(exchange)->max_reductions)
        exchange_refuse(exchange, access_refusal(caller, "reduce a crash"));
    else
        exchange_defer(exchange, start);
}

/* A result holds the reduced module, which the reply copies. */
static void send_reduction(Exchange *exchange, json_t *reduction) {
    json_int_t size = json_integer_value(json_object_get(json_object_get(reduction, "size"), "bytes"));
    if (claim_reserve(exchange_claim(exchange), json_object_get(reduction, "result") ? (size_t)size : 0)) {
        exchange_reply_json(exchange, 200, reduction);
        return;
    }
    json_decref(reduction);
    exchange_refuse_if_past_budget(exchange);
}

static void answer(Exchange *exchange, bool cancel) {
    const char *id = exchange_parameter(exchange, "id");
    Problem *problem = NULL;
    json_t *reduction = reductions_find(exchange_service(exchange)->reductions, exchange_caller(exchange), id,
                                        cancel, &problem);
    if (problem)
        exchange_refuse(exchange, problem);
    else if (reduction)
        send_reduction(exchange, reduction);
    else
        exchange_refuse(exchange, problem_with_hint(
                                      problem_new(404, "unknown_reduction", "there is no reduction '%s'", id),
                                      g_strdup("one is forgotten an hour after it ends, or at a restart; its "
                                               "result stays among the crashes")));
}

static void show(Exchange *exchange) {
    answer(exchange, false);
}

void handle_get_reduction(Exchange *exchange) {
    exchange_defer(exchange, show);
}

static void cancel(Exchange *exchange) {
    answer(exchange, true);
}

void handle_cancel_reduction(Exchange *exchange) {
    exchange_defer(exchange, cancel);
}
