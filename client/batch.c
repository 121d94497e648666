#include "client/batch.h"

#include "client/progress.h"

#include <stdatomic.h>
#include <stdio.h>

struct Batch {
    const BatchPlan *plan;
    const Connection *first;
    _Atomic size_t next;
    _Atomic bool gave_up;

    GMutex terminal; /* guards it, and the counts */
    GCond reported;
    Progress progress;
    Outcome worst;
};

void batch_begin_report(Batch *batch, size_t item, bool was_cached) {
    g_mutex_lock(&batch->terminal);
    while (batch->plan->keeps_order && batch->progress.done < item)
        g_cond_wait(&batch->reported, &batch->terminal);
    batch->progress.cached += was_cached;
    progress_erase(&batch->progress);
}

static void end_report(Batch *batch, Outcome outcome) {
    batch->progress.done++;
    batch->progress.failed += outcome != OUTCOME_OK;
    batch->worst = MAX(batch->worst, outcome);
    if (outcome == OUTCOME_NO_ANSWER)
        batch->gave_up = true;
    fflush(stdout);
    progress_draw(&batch->progress);
    g_cond_broadcast(&batch->reported);
    g_mutex_unlock(&batch->terminal);
}

static void work_through(Batch *batch, Connection *connection) {
    for (size_t item; !batch->gave_up && (item = batch->next++) < batch->plan->items;)
        end_report(batch, batch->plan->work(batch, connection, item, batch->plan->data));
}

/* If it gets no connection, the other threads do its share. */
static void *help(void *data) {
    Batch *batch = data;
    g_autoptr(Connection) connection = NULL;
    g_autoptr(Problem) problem = connection_open_another(batch->first, &connection);
    if (!problem)
        work_through(batch, connection);
    return NULL;
}

static void summarize(const Batch *batch, gint64 began) {
    progress_erase(&batch->progress);
    fputs("irmill: ", stderr);
    if (batch->plan->print_counts)
        batch->plan->print_counts(batch->plan->data);
    else
        fprintf(stderr, "%zu succeeded, %zu failed", batch->progress.done - batch->progress.failed,
                batch->progress.failed);
    if (batch->progress.done < batch->plan->items)
        fprintf(stderr, ", %zu not tried", batch->plan->items - batch->progress.done);
    fprintf(stderr, "; %zu from the cache; %.1f s\n", batch->progress.cached,
            (double)(g_get_monotonic_time() - began) / G_TIME_SPAN_SECOND);
}

Outcome batch_run(const BatchPlan *plan, Connection *connection) {
    gint64 began = g_get_monotonic_time();
    Batch batch = {
        .plan = plan, .first = connection, .progress = progress_start(plan->items, plan->summarizes)};
    g_mutex_init(&batch.terminal);
    g_cond_init(&batch.reported);
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    while (threads->len + 1 < MIN(plan->threads, plan->items))
        g_ptr_array_add(threads, g_thread_new("batch", help, &batch));
    work_through(&batch, connection);
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
    g_mutex_clear(&batch.terminal);
    g_cond_clear(&batch.reported);
    if (plan->summarizes)
        summarize(&batch, began);
    return batch.worst;
}
