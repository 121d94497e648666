/* POST /v1/batch. Each variant goes the way of a request of its own, and its reply becomes a line. */
#include "schema/batch.h"
#include "server/common/lock.h"
#include "server/compile/plans.h"
#include "server/compile/steps.h"
#include "server/compile/tally.h"
#include "server/http/entry_reply.h"
#include "server/http/routes.h"
#include "server/http/stream.h"
#include "server/http/task_body.h"

typedef struct {
    Task shared;
    Digest input;
    json_t *own; /* "variants" and "outputs" */
    size_t started;
    GPtrArray *running; /* of Variant */
    GMutex lock;        /* guards their outcomes */
} Batch;

typedef struct {
    Exchange *exchange;
    size_t index;
    Plan *plan;
    Entry *entry; /* its outcome is one of these two */
    Problem *problem;
} Variant;

static void free_variant(void *data) {
    Variant *variant = data;
    plan_unref(variant->plan);
    entry_unref(variant->entry);
    problem_free(variant->problem);
    g_free(variant);
}

static void free_batch(void *data) {
    Batch *batch = data;
    task_clear(&batch->shared);
    json_decref(batch->own);
    g_ptr_array_unref(batch->running);
    g_mutex_clear(&batch->lock);
    g_free(batch);
}

static json_t *variants_of(const Batch *batch) {
    return json_object_get(batch->own, "variants");
}

static Problem *apply_variant(Request *request, const json_t *variant) {
    g_autoptr(json_t) fields = json_copy((json_t *)variant);
    json_object_del(fields, "label");
    return request_set_from_json(request, fields);
}

/* ---- Lines ---- */

static json_t *start_line(const Batch *batch, size_t index) {
    const char *label = json_get_text(json_array_get(variants_of(batch), index), "label");
    return json_pack("{sI ss*}", "index", (json_int_t)index, "label", label);
}

static void send_problem(Exchange *exchange, size_t index, const Problem *problem) {
    g_autoptr(json_t) line = start_line(exchange_state(exchange), index);
    json_object_set_new(line, "http_status", json_integer(problem->http_status));
    json_object_update_new(line, problem_to_json(problem));
    g_autofree char *text = json_to_text(line);
    Rope *bytes = rope_new(NULL);
    rope_append_text(bytes, text);
    rope_append_text(bytes, "\n");
    /* Only a long list of missing files can be past the budget, and that refusal is short. */
    g_autoptr(Problem) refusal = stream_send(exchange, bytes);
    if (refusal)
        send_problem(exchange, index, refusal);
}

static void send_entry(Exchange *exchange, size_t index, Entry *entry, bool cached) {
    const Batch *batch = exchange_state(exchange);
    g_autoptr(json_t) first = start_line(batch, index);
    bool with_output = !json_is_false(json_object_get(batch->own, "outputs"));
    g_autoptr(Problem) refusal =
        stream_send(exchange, entry_as_line(exchange, entry, cached, with_output, first));
    if (refusal)
        send_problem(exchange, index, refusal);
}

/* ---- Variants ---- */

/* It wakes with the lock held, since the batch may end as soon as the outcome is seen. */
static void on_plan_over(void *data, Entry *entry, const Problem *problem) {
    Variant *variant = data;
    Batch *batch = exchange_state(variant->exchange);
    LOCK_UNTIL_RETURN(&batch->lock);
    variant->entry = entry ? entry_ref(entry) : NULL;
    variant->problem = problem ? problem_copy(problem) : NULL;
    stream_wake(variant->exchange);
}

/* The request itself has paid for the first variant. */
static Problem *settle_variant(Exchange *exchange, size_t index, Task *task) {
    const Batch *batch = exchange_state(exchange);
    if (index && access_take_turn(exchange_service(exchange)->access, exchange_caller(exchange)))
        return problem_new(429, "rate_limited",
                           "too many requests without a token; each variant counts as one");
    *task = (Task){.request = request_copy(batch->shared.request),
                   .module = batch->shared.module ? blob_ref(batch->shared.module) : NULL};
    Problem *problem = apply_variant(task->request, json_array_get(variants_of(batch), index));
    return problem ? problem : task_body_complete(exchange, task, &batch->input);
}

static Problem *start_variant(Exchange *exchange, size_t index) {
    const Compiler *compiler = &exchange_service(exchange)->compiler;
    g_auto(Task) task = {0};
    Problem *problem = settle_variant(exchange, index, &task);
    if (problem)
        return problem;
    Claim claim = *exchange_claim(exchange);
    g_autoptr(Entry) entry = compile_look_up(compiler, &task, MAY_WAIT, &claim);
    problem = claim_refusal(&claim);
    claim_release(&claim);
    if (entry) {
        tally_lookup(&task, true);
        send_entry(exchange, index, entry, true);
    } else if (!problem) {
        Variant *variant = g_new(Variant, 1);
        *variant = (Variant){.exchange = exchange, .index = index};
        variant->plan = plan_start(compiler, &task, plan_for(task.request), on_plan_over, variant);
        g_ptr_array_add(((Batch *)exchange_state(exchange))->running, variant);
    }
    return problem;
}

static bool has_outcome(Batch *batch, const Variant *variant) {
    LOCK_UNTIL_RETURN(&batch->lock);
    return variant->entry || variant->problem;
}

/* True if nothing more will be heard of it. */
static bool finish_variant(Batch *batch, const Variant *variant, bool is_abandoned) {
    if (!has_outcome(batch, variant))
        return is_abandoned && plan_withdraw(variant->plan);
    if (variant->entry)
        send_entry(variant->exchange, variant->index, variant->entry, false);
    else
        send_problem(variant->exchange, variant->index, variant->problem);
    return true;
}

/* No more variants wait than could run, so a batch of any size fits in the queue and takes its fair turn. */
static void feed(Exchange *exchange) {
    Batch *batch = exchange_state(exchange);
    bool is_abandoned = stream_is_abandoned(exchange);
    for (guint i = batch->running->len; i--;)
        if (finish_variant(batch, batch->running->pdata[i], is_abandoned))
            g_ptr_array_remove_index(batch->running, i);
    size_t count = is_abandoned ? batch->started : json_array_size(variants_of(batch));
    int64_t most = MIN(exchange_caller(exchange)->owner.jobs, exchange_service(exchange)->settings->workers);
    for (; batch->started < count && batch->running->len < most && !stream_is_full(exchange);
         batch->started++) {
        g_autoptr(Problem) problem = start_variant(exchange, batch->started);
        if (problem)
            send_problem(exchange, batch->started, problem);
    }
    if (batch->started == count && !batch->running->len)
        stream_end(exchange);
}

/* ---- The request ---- */

static Problem *check_variant(const json_t *variant) {
    static const char *const inputs[] = {"ir", "bitcode", "input_sha256"};
    const json_t *label = json_object_get(variant, "label");
    if (!json_is_object(variant))
        return problem_in_field("invalid_value", "variants", "it must be an object of request fields");
    if (label && !json_is_null(label) &&
        (!json_is_string(label) || json_string_length(label) > BATCH_LONGEST_LABEL ||
         strlen(json_string_value(label)) != json_string_length(label)))
        return problem_in_field("invalid_value", "label",
                                "label must be a string of at most %d bytes, without NUL",
                                BATCH_LONGEST_LABEL);
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++)
        if (json_object_get(variant, inputs[i]))
            return problem_in_field("invalid_value", inputs[i],
                                    "%s cannot vary, since a batch has one module", inputs[i]);
    g_autoptr(Request) request = request_new();
    return apply_variant(request, variant);
}

static Problem *check_own_fields(const Batch *batch) {
    const json_t *variants = variants_of(batch), *outputs = json_object_get(batch->own, "outputs");
    if (!json_is_null(outputs) && !json_is_boolean(outputs))
        return problem_in_field("invalid_value", "outputs", "outputs must be true or false");
    if (!json_array_size(variants) || json_array_size(variants) > BATCH_MOST_VARIANTS)
        return problem_in_field("invalid_value", "variants", "variants must be a list of 1 to %d objects",
                                BATCH_MOST_VARIANTS);
    for (size_t i = 0; i < json_array_size(variants); i++) {
        Problem *problem = check_variant(json_array_get(variants, i));
        if (problem) {
            g_autofree char *reason = problem->message;
            problem->message = g_strdup_printf("in variants[%zu]: %s", i, reason);
            return problem;
        }
    }
    return NULL;
}

static void begin(Exchange *exchange) {
    Batch *batch = g_new(Batch, 1);
    *batch = (Batch){.own = json_pack("{sn sn}", "variants", "outputs"),
                     .running = g_ptr_array_new_with_free_func(free_variant)};
    g_mutex_init(&batch->lock);
    exchange_set_state(exchange, batch, free_batch);
    Problem *problem = task_body_parse_with_input(exchange, &batch->shared, batch->own, &batch->input);
    exchange_name_module(exchange, batch->shared.request);
    problem = problem ? problem : check_own_fields(batch);
    if (problem)
        exchange_refuse(exchange, problem);
    else
        stream_begin(exchange, BATCH_REPLY_TYPE, feed);
}

void handle_batch(Exchange *exchange) {
    if (task_body_is_json(exchange))
        exchange_defer(exchange, begin);
    else
        exchange_refuse(exchange, problem_new(415, "unsupported_encoding",
                                              "a batch needs Content-Type: application/json"));
}
