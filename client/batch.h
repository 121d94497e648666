/* Works through a list on several threads, each with a connection of its own, and tells the user how it goes.
 */
#pragma once

#include "client/command.h"
#include "client/connection.h"

enum { BATCH_MOST_THREADS = 256 };

typedef struct Batch Batch;

/* Runs on any thread. It may print only between batch_begin_report and its return. */
typedef Outcome BatchWork(Batch *batch, Connection *connection, size_t item, void *data);

/* Makes the terminal this item's own until its work returns. */
void batch_begin_report(Batch *batch, size_t item, bool was_cached);

typedef struct {
    size_t items;
    unsigned threads;
    bool summarizes;  /* with a progress bar on a terminal, and a last line */
    bool keeps_order; /* an item reports only after those before it */
    BatchWork *work;
    void *data;
    void (*print_counts)(const void *data); /* for the last line; NULL to count successes and failures */
} BatchPlan;

/* Goes on after a failure, unless the server gives no answer. Returns the worst outcome. */
Outcome batch_run(const BatchPlan *plan, Connection *connection);
