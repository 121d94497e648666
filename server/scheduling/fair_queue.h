/* Jobs that wait, in a lane for each owner. A free slot goes to the owner with the fewest jobs running, and
 * among equals in turn. It has no lock of its own. */
#pragma once

#include "server/access/caller.h"

typedef enum {
    PRIORITY_ORDINARY,
    PRIORITY_BACKGROUND, /* runs only while no ordinary job can, and starts over if one needs its slot */
    PRIORITY_COUNT,
} Priority;

typedef struct FairQueue FairQueue;
typedef struct Lane Lane;

/* A job's place, from fair_queue_push until fair_queue_leave. The job holds it. */
typedef struct {
    GList link;
    void *job;
    Lane *lane;
    Priority priority;
    bool is_running;
} Ticket;

FairQueue *fair_queue_new(void);
void fair_queue_free(FairQueue *queue);

void fair_queue_push(FairQueue *queue, Ticket *ticket, void *job, const Owner *owner, Priority priority);

/* The job whose turn it is, which counts as running from then on. NULL if none may start. */
void *fair_queue_start(FairQueue *queue);

/* For a job that has ended, or that no longer waits. */
void fair_queue_leave(FairQueue *queue, Ticket *ticket);

/* Any job that waits, or NULL. It stays in the queue. */
void *fair_queue_peek(const FairQueue *queue);

/* The ordinary job that should give up its place to `owner`: the newest of whoever has most, if that is
 * clearly more. Else NULL. It stays in the queue. */
void *fair_queue_find_excess(const FairQueue *queue, const Owner *owner);

/* Whether the owner's limit keeps one of its ordinary jobs waiting. */
bool fair_queue_holds_back(const FairQueue *queue, const Owner *owner);

/* Ordinary jobs that wait: all of them, one owner's, and those that their owners' limits would let start. */
int64_t fair_queue_length(const FairQueue *queue);
int64_t fair_queue_length_of(const FairQueue *queue, const Owner *owner);
int64_t fair_queue_ready(const FairQueue *queue);
