/* POST /v1/compile: memory, then the database, then a job. POST /v1/keys: what that would look for. */
#include "server/compile/key.h"
#include "server/http/entry_reply.h"
#include "server/http/routes.h"
#include "server/http/task_body.h"
#include "server/metrics.h"
#include "server/storage/traces.h"

typedef struct {
    Task task;
    Waiter waiter;
} Compilation;

static void free_compilation(void *state) {
    Compilation *compilation = state;
    task_clear(&compilation->task);
    g_free(compilation);
}

/* One build may be offered under two names, and the reply gives the one that was asked for. */
static Entry *as_named_by(Entry *entry, const Task *task) {
    const char *llvm = worker_name(task->worker);
    return g_str_equal(entry->llvm, llvm) ? entry_ref(entry)
                                          : entry_new(&entry->id, llvm, entry->llvm_version, entry->result);
}

static Entry *find(Exchange *exchange, const EntryId *id, bool in_database, Claim *claim) {
    Cache *cache = exchange_service(exchange)->cache;
    return in_database ? cache_get(cache, id, claim) : cache_peek(cache, id);
}

static bool answer_from_cache(Exchange *exchange, const Task *task, bool in_database) {
    g_autoptr(Entry) stored = task->request->cache == CACHE_USE
                                  ? find(exchange, &task->id, in_database, exchange_claim(exchange))
                                  : NULL;
    if (!stored)
        return exchange_refuse_if_past_budget(exchange);
    if (json_array_size(json_object_get(stored->result->details, "trace"))) {
        EntryId id = trace_id_of(&task->id);
        g_autoptr(Entry) trace = find(exchange, &id, in_database, NULL);
        /* Its texts have been evicted, unless the database still has them. */
        if (!trace && in_database)
            task->request->cache = CACHE_REFRESH;
        if (!trace)
            return false;
    }
    metrics_count_lookup(true);
    g_autoptr(Entry) entry = as_named_by(stored, task);
    reply_with_entry(exchange, entry, true);
    return true;
}

static void on_job_over(void *exchange, Entry *entry, const Problem *problem) {
    if (entry)
        reply_with_entry(exchange, entry, false);
    else
        exchange_refuse(exchange, problem_copy(problem));
}

static void on_hangup(Exchange *exchange) {
    Compilation *compilation = exchange_state(exchange);
    if (scheduler_withdraw(exchange_service(exchange)->scheduler, &compilation->waiter))
        exchange_refuse(exchange,
                        problem_new(503, "cancelled", "the client closed its side of the connection"));
}

static void look_up_or_run(Exchange *exchange) {
    Compilation *compilation = exchange_state(exchange);
    const Task *task = &compilation->task;
    if (answer_from_cache(exchange, task, true))
        return;
    claim_release(exchange_claim(exchange));
    if (!task->module) {
        exchange_refuse(exchange, problem_with_hint(
                                      problem_new(404, "not_cached", "no stored result answers this request"),
                                      g_strdup("send the module itself")));
        return;
    }
    if (task->request->cache == CACHE_USE)
        metrics_count_lookup(false);
    compilation->waiter = (Waiter){.notify = on_job_over, .data = exchange};
    scheduler_submit(exchange_service(exchange)->scheduler, task, &compilation->waiter);
    exchange_on_hangup(exchange, on_hangup);
}

static void read_and_answer(Exchange *exchange) {
    Compilation *compilation = g_new0(Compilation, 1);
    exchange_set_state(exchange, compilation, free_compilation);
    Problem *problem = task_body_read(exchange, &compilation->task, &(Digest){0});
    if (problem)
        exchange_refuse(exchange, problem);
    else if (!compilation->task.worker)
        exchange_defer(exchange, read_and_answer);
    else if (!answer_from_cache(exchange, &compilation->task, false))
        exchange_defer_lookup(exchange, look_up_or_run);
}

void handle_compile(Exchange *exchange) {
    if (task_body_is_json(exchange) && blob_size(exchange_body(exchange)) > MOST_UNDEFERRED_BYTES)
        exchange_defer(exchange, read_and_answer);
    else
        read_and_answer(exchange);
}

static void explain_key(Exchange *exchange) {
    Task task = {0};
    Digest input;
    Problem *problem = task_body_read(exchange, &task, &input);
    bool is_stored = !problem && cache_has(exchange_service(exchange)->cache, &task.id);
    json_t *reply = problem
                        ? NULL
                        : json_pack("{ss sb so}", "key", task.id.key.hex, "cached", is_stored, "ingredients",
                                    key_ingredients(&input, task.request, &task.libraries, task.worker));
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
