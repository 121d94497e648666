#include "server/scheduling/fair_queue.h"

/* It exists while its owner has a job. */
struct Lane {
    Owner owner;
    GQueue waiting[PRIORITY_COUNT];
    int64_t running;
    GList turn;
};

struct FairQueue {
    GHashTable *lanes; /* by their owners' names */
    GQueue turns;      /* of lanes; the one that has waited longest is first */
    int64_t waiting[PRIORITY_COUNT];
};

FairQueue *fair_queue_new(void) {
    FairQueue *queue = g_new0(FairQueue, 1);
    queue->lanes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    return queue;
}

void fair_queue_free(FairQueue *queue) {
    g_hash_table_unref(queue->lanes);
    g_free(queue);
}

static Lane *lane_of(const FairQueue *queue, const Owner *owner) {
    return g_hash_table_lookup(queue->lanes, owner->name);
}

static int64_t load_of(const Lane *lane) {
    return lane ? lane->running + lane->waiting[PRIORITY_ORDINARY].length : 0;
}

void fair_queue_push(FairQueue *queue, Ticket *ticket, void *job, const Owner *owner, Priority priority) {
    Lane *lane = lane_of(queue, owner);
    if (!lane) {
        lane = g_new(Lane, 1);
        *lane = (Lane){.owner = *owner, .turn.data = lane};
        g_hash_table_insert(queue->lanes, lane->owner.name, lane);
        g_queue_push_tail_link(&queue->turns, &lane->turn);
    }
    /* The tokens may have been read again. A reduction's trials still carry the limit that it began with. */
    if (priority == PRIORITY_ORDINARY)
        lane->owner.jobs = owner->jobs;
    *ticket = (Ticket){.link.data = ticket, .job = job, .lane = lane, .priority = priority};
    g_queue_push_tail_link(&lane->waiting[priority], &ticket->link);
    queue->waiting[priority]++;
}

static void end_turn(FairQueue *queue, Lane *lane) {
    g_queue_unlink(&queue->turns, &lane->turn);
    g_queue_push_tail_link(&queue->turns, &lane->turn);
}

static void stop_waiting(FairQueue *queue, Ticket *ticket) {
    g_queue_unlink(&ticket->lane->waiting[ticket->priority], &ticket->link);
    queue->waiting[ticket->priority]--;
}

static Lane *next_lane(const FairQueue *queue, Priority priority) {
    Lane *best = NULL;
    for (const GList *turn = queue->turns.head; turn; turn = turn->next) {
        Lane *lane = turn->data;
        if (lane->waiting[priority].length && lane->running < lane->owner.jobs &&
            (!best || lane->running < best->running))
            best = lane;
    }
    return best;
}

void *fair_queue_start(FairQueue *queue) {
    for (Priority priority = 0; priority < PRIORITY_COUNT; priority++) {
        Lane *lane = next_lane(queue, priority);
        if (!lane)
            continue;
        Ticket *ticket = g_queue_peek_head(&lane->waiting[priority]);
        stop_waiting(queue, ticket);
        ticket->is_running = true;
        lane->running++;
        end_turn(queue, lane);
        return ticket->job;
    }
    return NULL;
}

void fair_queue_leave(FairQueue *queue, Ticket *ticket) {
    Lane *lane = ticket->lane;
    if (ticket->is_running) {
        lane->running--;
        end_turn(queue, lane);
    } else {
        stop_waiting(queue, ticket);
    }
    if (load_of(lane) || lane->waiting[PRIORITY_BACKGROUND].length)
        return;
    g_queue_unlink(&queue->turns, &lane->turn);
    g_hash_table_remove(queue->lanes, lane->owner.name);
}

static void *newest_job(Lane *lane, Priority priority) {
    const Ticket *ticket = g_queue_peek_tail(&lane->waiting[priority]);
    return ticket ? ticket->job : NULL;
}

void *fair_queue_peek(const FairQueue *queue) {
    void *job = NULL;
    for (const GList *turn = queue->turns.head; turn && !job; turn = turn->next)
        for (Priority priority = 0; priority < PRIORITY_COUNT && !job; priority++)
            job = newest_job(turn->data, priority);
    return job;
}

void *fair_queue_find_excess(const FairQueue *queue, const Owner *owner) {
    void *excess = NULL;
    /* With one job more, the two would only change places. */
    int64_t most = load_of(lane_of(queue, owner)) + 1;
    for (const GList *turn = queue->turns.head; turn; turn = turn->next) {
        void *job = newest_job(turn->data, PRIORITY_ORDINARY);
        if (job && load_of(turn->data) > most) {
            excess = job;
            most = load_of(turn->data);
        }
    }
    return excess;
}

bool fair_queue_holds_back(const FairQueue *queue, const Owner *owner) {
    const Lane *lane = lane_of(queue, owner);
    return lane && load_of(lane) > lane->owner.jobs;
}

int64_t fair_queue_length(const FairQueue *queue) {
    return queue->waiting[PRIORITY_ORDINARY];
}

int64_t fair_queue_length_of(const FairQueue *queue, const Owner *owner) {
    const Lane *lane = lane_of(queue, owner);
    return lane ? lane->waiting[PRIORITY_ORDINARY].length : 0;
}

int64_t fair_queue_ready(const FairQueue *queue) {
    int64_t ready = 0;
    for (const GList *turn = queue->turns.head; turn; turn = turn->next) {
        const Lane *lane = turn->data;
        ready += CLAMP(lane->owner.jobs - lane->running, 0, (int64_t)lane->waiting[PRIORITY_ORDINARY].length);
    }
    return ready;
}
