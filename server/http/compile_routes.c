/* POST /v1/compile, /v1/run and /v1/check: memory, then the database, then a plan of jobs. POST /v1/keys:
 * what that would look for. */
#include "server/compile/key.h"
#include "server/compile/plans.h"
#include "server/compile/steps.h"
#include "server/compile/tally.h"
#include "server/http/entry_reply.h"
#include "server/http/routes.h"
#include "server/http/task_body.h"

typedef struct {
    Action action; /* of the route */
    Task task;
    Plan *plan;
} Compilation;

static void free_compilation(void *state) {
    Compilation *compilation = state;
    task_clear(&compilation->task);
    plan_unref(compilation->plan);
    g_free(compilation);
}

static bool answer_from_cache(Exchange *exchange, Task *task, Patience patience) {
    g_autoptr(Entry) entry =
        compile_look_up(&exchange_service(exchange)->compiler, task, patience, exchange_claim(exchange));
    if (!entry)
        return exchange_refuse_if_past_budget(exchange);
    tally_lookup(task, true);
    reply_with_entry(exchange, entry, true);
    return true;
}

static void on_plan_over(void *exchange, Entry *entry, const Problem *problem) {
    if (entry)
        reply_with_entry(exchange, entry, false);
    else
        exchange_refuse(exchange, problem_copy(problem));
}

static void on_hangup(Exchange *exchange) {
    Compilation *compilation = exchange_state(exchange);
    if (plan_withdraw(compilation->plan))
        exchange_refuse(exchange,
                        problem_new(503, "cancelled", "the client closed its side of the connection"));
}

static void look_up_or_run(Exchange *exchange) {
    Compilation *compilation = exchange_state(exchange);
    if (answer_from_cache(exchange, &compilation->task, MAY_WAIT))
        return;
    claim_release(exchange_claim(exchange));
    compilation->plan = plan_start(&exchange_service(exchange)->compiler, &compilation->task,
                                   plan_for(compilation->task.request), on_plan_over, exchange);
    exchange_on_hangup(exchange, on_hangup);
}

static void read_and_answer(Exchange *exchange) {
    Compilation *compilation = exchange_state(exchange);
    task_clear(&compilation->task);
    compilation->task = (Task){0};
    Problem *problem = task_body_read(exchange, compilation->action, &compilation->task, &(Digest){0});
    exchange_name_module(exchange, compilation->task.request);
    if (problem)
        exchange_refuse(exchange, problem);
    else if (!compilation->task.worker)
        exchange_defer(exchange, read_and_answer);
    else if (!answer_from_cache(exchange, &compilation->task, WITHOUT_WAITING))
        exchange_defer_lookup(exchange, look_up_or_run);
}

static void handle_action(Exchange *exchange, Action action) {
    Compilation *compilation = g_new(Compilation, 1);
    *compilation = (Compilation){.action = action};
    exchange_set_state(exchange, compilation, free_compilation);
    if (task_body_is_json(exchange) && blob_size(exchange_body(exchange)) > MOST_UNDEFERRED_BYTES)
        exchange_defer(exchange, read_and_answer);
    else
        read_and_answer(exchange);
}

void handle_compile(Exchange *exchange) {
    handle_action(exchange, ACTION_COMPILE);
}

void handle_run(Exchange *exchange) {
    handle_action(exchange, ACTION_RUN);
}

void handle_check(Exchange *exchange) {
    handle_action(exchange, ACTION_CHECK);
}

static void explain_key(Exchange *exchange) {
    Task task = {0};
    Digest input;
    Problem *problem = task_body_read(exchange, ACTION_COMPILE, &task, &input);
    bool is_stored = !problem && cache_has(exchange_service(exchange)->cache, &task.id);
    json_t *reply = problem ? NULL
                            : json_pack("{ss sb so}", "key", task.id.key.hex, "cached", is_stored,
                                        "ingredients", key_ingredients(&task, &input));
    task_clear(&task);
    if (problem)
        exchange_refuse(exchange, problem);
    else
        exchange_reply_json(exchange, 200, reply);
}

void handle_explain_key(Exchange *exchange) {
    exchange_defer(exchange, explain_key);
}

size_t compile_body_limit(const Exchange *exchange) {
    const Settings *settings = exchange_limits(exchange);
    return (size_t)(task_body_is_json(exchange) ? settings->max_json_size : settings->max_body_size);
}
