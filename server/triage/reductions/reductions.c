#include "server/triage/reductions/reductions.h"

#include "server/access/access.h"
#include "server/common/lock.h"
#include "server/triage/reductions/shrink.h"
#include "server/triage/reductions/steps.h"
#include "support/io.h"

#include <sys/timerfd.h>

enum { MOST_KEPT = 256, MOST_KEPT_BYTES = 256 << 20, KEPT_SECONDS = 60 * 60, CONCLUSION_MS = 30 * 1000 };

typedef struct {
    Reductions *owner;
    char *id, *space;
    Owner starter;
    int64_t started_at, budget_ms;
    Search search; /* its thread's alone */

    /* Under the owner's lock. */
    GThread *thread;
    int timer; /* the search stops when it expires: at the end of the budget, or at once to cancel */
    bool cancelled;
    const char *state, *phase;
    int64_t tests, ended_at;
    ModuleSize original, size;
    Digest measured; /* of the module that `size` is of */
    json_t *outcome; /* "result" and "failure", once it has ended */
} Reduction;

struct Reductions {
    const Compiler *compiler;
    GMutex lock;
    GCond ended;
    GPtrArray *all; /* the oldest first */
    int64_t running;
    bool stopping;
};

static void free_reduction(void *data) {
    Reduction *reduction = data;
    if (reduction->thread)
        g_thread_join(reduction->thread);
    search_clear(&reduction->search);
    g_clear_pointer(&reduction->search.pattern, g_regex_unref);
    json_decref(reduction->search.notes);
    io_close(&reduction->timer);
    json_decref(reduction->outcome);
    g_free(reduction->id);
    g_free(reduction->space);
    g_free(reduction);
}

Reductions *reductions_new(const Compiler *compiler) {
    Reductions *reductions = g_new0(Reductions, 1);
    reductions->compiler = compiler;
    reductions->all = g_ptr_array_new_with_free_func(free_reduction);
    g_mutex_init(&reductions->lock);
    g_cond_init(&reductions->ended);
    return reductions;
}

static void stop_after(Reduction *reduction, int64_t ms) {
    /* A time of zero would disarm the timer. */
    struct itimerspec when = {.it_value = {ms / 1000, ms % 1000 * 1000 * 1000 + 1}};
    timerfd_settime(reduction->timer, 0, &when, NULL);
}

static void cancel_reduction(Reduction *reduction) {
    if (reduction->ended_at || reduction->cancelled)
        return;
    reduction->cancelled = true;
    stop_after(reduction, 0);
}

void reductions_stop(Reductions *reductions) {
    LOCK_UNTIL_RETURN(&reductions->lock);
    reductions->stopping = true;
    for (guint i = 0; i < reductions->all->len; i++)
        cancel_reduction(reductions->all->pdata[i]);
    while (reductions->running)
        g_cond_wait(&reductions->ended, &reductions->lock);
}

void reductions_free(Reductions *reductions) {
    reductions_stop(reductions);
    g_ptr_array_unref(reductions->all);
    g_cond_clear(&reductions->ended);
    g_mutex_clear(&reductions->lock);
    g_free(reductions);
}

static void publish_progress(const Search *search, void *data) {
    Reduction *reduction = data;
    Digest digest = *blob_digest(search->best.module);
    ModuleSize size =
        g_str_equal(digest.hex, reduction->measured.hex) ? reduction->size : module_size(search->best.module);
    LOCK_UNTIL_RETURN(&reduction->owner->lock);
    reduction->phase = search->phase;
    reduction->tests = search->tests;
    reduction->size = size;
    reduction->measured = digest;
}

/* Returns the state in which it will end, and allows time for the conclusion unless it was cancelled. */
static const char *end_search(Reduction *reduction, bool failed) {
    LOCK_UNTIL_RETURN(&reduction->owner->lock);
    if (reduction->cancelled)
        return "cancelled";
    bool out_of_time = search_has_stopped(&reduction->search);
    stop_after(reduction, CONCLUSION_MS);
    if (out_of_time)
        return "out_of_time";
    return failed ? "failed" : "done";
}

static void *run_reduction(void *data) {
    Reduction *reduction = data;
    Search *search = &reduction->search;
    g_autoptr(Problem) problem = steps_reduce(search);
    const char *state = end_search(reduction, problem != NULL);
    g_autoptr(json_t) refusal = g_str_equal(state, "failed") ? problem_to_json(problem) : NULL;
    json_t *outcome = json_pack("{sO*}", "failure", json_object_get(refusal, "error"));
    if (search->witness)
        json_object_set_new(outcome, "result", steps_conclude(search));
    search_clear(search);

    Reductions *reductions = reduction->owner;
    LOCK_UNTIL_RETURN(&reductions->lock);
    io_close(&reduction->timer);
    reduction->state = state;
    reduction->outcome = outcome;
    reduction->ended_at = g_get_monotonic_time();
    reductions->running--;
    g_cond_broadcast(&reductions->ended);
    return NULL;
}

/* The newest one that has ended stays, however large. */
static void forget_old(Reductions *reductions) {
    size_t kept = 0, bytes = 0;
    for (guint i = reductions->all->len; i-- > 0;) {
        const Reduction *reduction = reductions->all->pdata[i];
        if (!reduction->ended_at)
            continue;
        if (++kept > MOST_KEPT || bytes > MOST_KEPT_BYTES ||
            g_get_monotonic_time() - reduction->ended_at > KEPT_SECONDS * G_TIME_SPAN_SECOND)
            g_ptr_array_remove_index(reductions->all, i);
        else
            bytes += reduction->size.bytes;
    }
}

static json_t *size_json(ModuleSize size) {
    return json_pack("{sIsI}", "lines", (json_int_t)size.lines, "bytes", (json_int_t)size.bytes);
}

static json_t *describe(const Reduction *reduction) {
    int64_t until = reduction->ended_at ? reduction->ended_at : g_get_monotonic_time();
    json_t *url =
        json_sprintf("/nodes/%s/v1/reductions/%s", reduction->owner->compiler->settings->node, reduction->id);
    json_t *json =
        json_pack("{sssosssssIsIsIsoso}", "id", reduction->id, "url", url, "state", reduction->state, "phase",
                  reduction->phase, "tests", (json_int_t)reduction->tests, "elapsed_ms",
                  (json_int_t)((until - reduction->started_at) / G_TIME_SPAN_MILLISECOND), "budget_ms",
                  (json_int_t)reduction->budget_ms, "original_size", size_json(reduction->original), "size",
                  size_json(reduction->size));
    json_object_update(json, reduction->outcome);
    return json;
}

static Reduction *new_reduction(Reductions *reductions, const Task *task, const ReductionOrder *order) {
    g_autofree char *random = g_uuid_string_random();
    Reduction *reduction = g_new(Reduction, 1);
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    ModuleSize size = module_size(task->module);
    *reduction = (Reduction){.owner = reductions,
                             .id = g_strjoin(".", reductions->compiler->settings->node, random, NULL),
                             .space = g_strdup(task->id.space),
                             .starter = task->owner,
                             .started_at = g_get_monotonic_time(),
                             .budget_ms = order->budget_ms,
                             .search = {.compiler = reductions->compiler,
                                        .test = order->test,
                                        .pattern = order->pattern ? g_regex_ref(order->pattern) : NULL,
                                        .notes = json_object(),
                                        .best = task_copy(task),
                                        .stop_fd = timer,
                                        .phase = "confirm",
                                        .on_progress = publish_progress,
                                        .data = reduction},
                             .timer = timer,
                             .state = "running",
                             .phase = "confirm",
                             .original = size,
                             .size = size};
    stop_after(reduction, order->budget_ms);
    return reduction;
}

/* The lock is held. Anonymous owners have their limits in common, and so one allowance between them. */
static Problem *check_allowance(const Reductions *reductions, const Owner *starter) {
    int64_t own = 0, alike = 0;
    for (guint i = 0; i < reductions->all->len; i++) {
        const Reduction *other = reductions->all->pdata[i];
        own += !other->ended_at && g_str_equal(other->starter.name, starter->name);
        alike += !other->ended_at && other->starter.limits == starter->limits;
    }
    if (alike >= starter->limits->max_reductions)
        return problem_new(503, "too_many_reductions", "this server runs at most %d such reductions at once",
                           (int)starter->limits->max_reductions);
    if (own >= starter->jobs)
        return problem_new(503, "too_many_reductions", "you may run at most %d reductions at once",
                           (int)starter->jobs);
    return NULL;
}

/* The lock is held. */
static Problem *launch(Reductions *reductions, Reduction *reduction) {
    int64_t most = reductions->compiler->settings->max_reductions;
    if (reductions->stopping)
        return problem_shutting_down();
    if (reductions->running >= most)
        return problem_new(503, "too_many_reductions", "this server runs at most %d reductions at once",
                           (int)most);
    Problem *problem = check_allowance(reductions, &reduction->starter);
    if (problem)
        return problem;
    reduction->thread =
        reduction->timer < 0 ? NULL : g_thread_try_new("reduction", run_reduction, reduction, NULL);
    if (!reduction->thread)
        return problem_new(503, "overloaded", "the server is short of threads or descriptors");
    reductions->running++;
    g_ptr_array_add(reductions->all, reduction);
    return NULL;
}

json_t *reductions_start(Reductions *reductions, const Task *task, const ReductionOrder *order,
                         Problem **problem) {
    *problem = shrink_check_programs(reductions->compiler->settings, task->worker);
    if (*problem)
        return NULL;
    Reduction *reduction = new_reduction(reductions, task, order);
    LOCK_UNTIL_RETURN(&reductions->lock);
    forget_old(reductions);
    *problem = launch(reductions, reduction);
    if (!*problem)
        return describe(reduction);
    free_reduction(reduction);
    return NULL;
}

json_t *reductions_find(Reductions *reductions, const Caller *caller, const char *id, bool cancel,
                        Problem **problem) {
    LOCK_UNTIL_RETURN(&reductions->lock);
    forget_old(reductions);
    for (guint i = 0; i < reductions->all->len; i++) {
        Reduction *reduction = reductions->all->pdata[i];
        if (!g_str_equal(reduction->id, id) || !g_str_equal(reduction->space, caller->space))
            continue;
        if (cancel && !caller_may_delete(caller) &&
            !g_str_equal(reduction->starter.name, caller->owner.name)) {
            *problem = access_refusal(caller, "cancel another's reduction");
            return NULL;
        }
        if (cancel)
            cancel_reduction(reduction);
        return describe(reduction);
    }
    return NULL;
}
