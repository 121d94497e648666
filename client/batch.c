#include "client/batch.h"

#include <stdatomic.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };

struct Batch {
    const BatchPlan *plan;
    const Connection *first;
    bool has_bar;
    _Atomic size_t next;
    _Atomic bool gave_up;

    GMutex terminal; /* guards it, and the counts */
    GCond reported;
    size_t done, cached, failed;
    Outcome worst;
};

static void erase_bar(const Batch *batch) {
    if (batch->has_bar)
        fputs("\r\033[K", stderr);
}

static void draw_bar(const Batch *batch) {
    if (!batch->has_bar)
        return;
    char bar[BAR_WIDTH + 1] = "";
    for (size_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < batch->done * BAR_WIDTH / batch->plan->items ? '#' : '.';
    fprintf(stderr, "[%s] %zu of %zu, %zu cached, %zu failed", bar, batch->done, batch->plan->items,
            batch->cached, batch->failed);
}

void batch_begin_report(Batch *batch, size_t item, bool was_cached) {
    g_mutex_lock(&batch->terminal);
    while (batch->plan->keeps_order && batch->done < item)
        g_cond_wait(&batch->reported, &batch->terminal);
    batch->cached += was_cached;
    erase_bar(batch);
}

static void end_report(Batch *batch, Outcome outcome) {
    batch->done++;
    batch->failed += outcome != OUTCOME_OK;
    batch->worst = MAX(batch->worst, outcome);
    if (outcome == OUTCOME_NO_ANSWER)
        batch->gave_up = true;
    fflush(stdout);
    draw_bar(batch);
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
    erase_bar(batch);
    fputs("irmill: ", stderr);
    if (batch->plan->print_counts)
        batch->plan->print_counts(batch->plan->data);
    else
        fprintf(stderr, "%zu succeeded, %zu failed", batch->done - batch->failed, batch->failed);
    if (batch->done < batch->plan->items)
        fprintf(stderr, ", %zu not tried", batch->plan->items - batch->done);
    fprintf(stderr, "; %zu from the cache; %.1f s\n", batch->cached,
            (double)(g_get_monotonic_time() - began) / G_TIME_SPAN_SECOND);
}

Outcome batch_run(const BatchPlan *plan, Connection *connection) {
    gint64 began = g_get_monotonic_time();
    Batch batch = {.plan = plan,
                   .first = connection,
                   .has_bar =
                       plan->summarizes && isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0};
    g_mutex_init(&batch.terminal);
    g_cond_init(&batch.reported);
    draw_bar(&batch);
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
