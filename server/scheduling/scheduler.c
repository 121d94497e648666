#include "server/scheduling/scheduler.h"

#include "server/common/error.h"
#include "server/common/lock.h"
#include "support/io.h"

#include <errno.h>
#include <sys/eventfd.h>

/* A thread that runs one job at a time. */
typedef struct {
    Scheduler *scheduler;
    GThread *thread;
    int cancel_fd;
    Job *can_yield; /* its job, if that is in the background and has not been told to make room */
} Slot;

struct Job {
    Work work;
    int64_t queued_at;
    GPtrArray *waiters;
    Ticket ticket;
    Slot *slot;
    uint64_t serial;
    GList among_open;  /* its data is NULL once the job is closed */
    bool is_cancelled; /* by an admin */
};

struct Scheduler {
    const Settings *settings;
    Slot *slots;
    int64_t slot_count;

    GMutex lock; /* guards all below, and every job's and waiter's links */
    GCond job_queued;
    FairQueue *queue;
    int64_t running_in_background;
    GHashTable *joinable; /* from name to Job */
    GQueue open;
    uint64_t last_serial;
    SchedulerStats stats;
    bool draining;
};

Problem *problem_shutting_down(void) {
    return problem_new(503, "shutting_down", "the server is shutting down");
}

static Problem *problem_cancelled_by_admin(void) {
    return problem_new(409, CANCELLED_BY_ADMIN, "an admin of the server cancelled the job");
}

static void free_job(Job *job) {
    job->work.free_data(job->work.data);
    g_ptr_array_unref(job->waiters);
    g_free(job);
}

static void stop_sharing(Scheduler *scheduler, const Job *job) {
    if (job->work.name && g_hash_table_lookup(scheduler->joinable, job->work.name) == job)
        g_hash_table_remove(scheduler->joinable, job->work.name);
}

/* From here on nobody joins the job or withdraws from it. The lock is held. */
static void close_job(Scheduler *scheduler, Job *job) {
    stop_sharing(scheduler, job);
    if (g_steal_pointer(&job->among_open.data))
        g_queue_unlink(&scheduler->open, &job->among_open);
    for (guint i = 0; i < job->waiters->len; i++)
        ((Waiter *)job->waiters->pdata[i])->job = NULL;
    scheduler->stats.waiters -= job->waiters->len;
}

static void notify_and_free(Job *job, const Problem *refusal) {
    for (guint i = 0; i < job->waiters->len; i++) {
        Waiter *waiter = job->waiters->pdata[i];
        waiter->notify(waiter->data, refusal ? NULL : job->work.data, refusal);
    }
    free_job(job);
}

/* For a job that has no slot, or NULL. The lock is held. */
static Job *close_queued(Scheduler *scheduler, Job *job) {
    if (job) {
        close_job(scheduler, job);
        fair_queue_leave(scheduler->queue, &job->ticket);
    }
    return job;
}

/* Waits for a job. NULL once the scheduler drains. */
static Job *take_job(Slot *slot) {
    Scheduler *scheduler = slot->scheduler;
    LOCK_UNTIL_RETURN(&scheduler->lock);
    Job *job = NULL;
    while (!scheduler->draining && !(job = fair_queue_start(scheduler->queue)))
        g_cond_wait(&scheduler->job_queued, &scheduler->lock);
    if (!job)
        return NULL;
    /* Several may have become ready at once, by the end of a job or a raised limit. */
    if (fair_queue_ready(scheduler->queue))
        g_cond_signal(&scheduler->job_queued);
    slot->can_yield = job->ticket.priority == PRIORITY_BACKGROUND ? job : NULL;
    scheduler->running_in_background += slot->can_yield != NULL;
    job->slot = slot;
    scheduler->stats.running++;
    /* The slot's last job may have been cancelled. */
    eventfd_read(slot->cancel_fd, &(eventfd_t){0});
    return job;
}

static void run_job(Scheduler *scheduler, Job *job) {
    job->work.run(job->work.data, g_get_monotonic_time() - job->queued_at, job->slot->cancel_fd);

    g_mutex_lock(&scheduler->lock);
    close_job(scheduler, job);
    fair_queue_leave(scheduler->queue, &job->ticket);
    scheduler->stats.running--;
    scheduler->running_in_background -= job->ticket.priority == PRIORITY_BACKGROUND;
    job->slot->can_yield = NULL;
    g_mutex_unlock(&scheduler->lock);
    g_autoptr(Problem) refusal = job->is_cancelled ? problem_cancelled_by_admin() : NULL;
    notify_and_free(job, refusal);
}

static void *run_slot(void *data) {
    Slot *slot = data;
    for (Job *job; (job = take_job(slot));)
        run_job(slot->scheduler, job);
    return NULL;
}

static bool start_slot(Scheduler *scheduler, Slot *slot, GError **error) {
    *slot = (Slot){.scheduler = scheduler, .cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (slot->cancel_fd < 0)
        return fail(error, "cannot prepare for so many --workers: %s", g_strerror(errno));
    slot->thread = g_thread_try_new("job slot", run_slot, slot, error);
    return slot->thread != NULL;
}

Scheduler *scheduler_start(const Settings *settings, GError **error) {
    Scheduler *scheduler = g_new0(Scheduler, 1);
    scheduler->settings = settings;
    scheduler->slots = g_new0(Slot, settings->workers);
    scheduler->queue = fair_queue_new();
    scheduler->last_serial = (uint64_t)(g_get_real_time() / G_TIME_SPAN_MILLISECOND) << 4;
    scheduler->joinable = g_hash_table_new(g_str_hash, g_str_equal);
    g_mutex_init(&scheduler->lock);
    g_cond_init(&scheduler->job_queued);
    while (scheduler->slot_count < settings->workers)
        if (!start_slot(scheduler, &scheduler->slots[scheduler->slot_count++], error)) {
            scheduler_free(scheduler);
            return NULL;
        }
    return scheduler;
}

/* Ends a background job if more ordinary ones are ready than there are slots free, or about to be; or if it
 * takes up the limit of an owner who has just queued an ordinary one. */
static void make_room(Scheduler *scheduler, const Owner *owner) {
    int64_t room = scheduler->slot_count - scheduler->stats.running + scheduler->running_in_background;
    Slot *any = NULL, *own = NULL;
    for (Slot *slot = scheduler->slots; slot < scheduler->slots + scheduler->slot_count; slot++)
        if (slot->can_yield) {
            any = slot;
            own = g_str_equal(slot->can_yield->work.owner->name, owner->name) ? slot : own;
            room--;
        }
    Slot *yielding = fair_queue_holds_back(scheduler->queue, owner) ? own : NULL;
    if (!yielding && fair_queue_ready(scheduler->queue) > room)
        yielding = any;
    if (yielding) {
        yielding->can_yield = NULL;
        eventfd_write(yielding->cancel_fd, 1);
    }
}

static Job *queue_job(Scheduler *scheduler, const Work *work, Priority priority) {
    Job *job = g_new(Job, 1);
    *job = (Job){.work = *work,
                 .queued_at = g_get_monotonic_time(),
                 .waiters = g_ptr_array_new(),
                 .serial = ++scheduler->last_serial,
                 .among_open.data = job};
    g_queue_push_tail_link(&scheduler->open, &job->among_open);
    fair_queue_push(scheduler->queue, &job->ticket, job, work->owner, priority);
    if (priority == PRIORITY_ORDINARY)
        make_room(scheduler, work->owner);
    g_cond_signal(&scheduler->job_queued);
    return job;
}

static void join(Scheduler *scheduler, Job *job, Waiter *waiter) {
    scheduler->stats.waiters++;
    waiter->job = job;
    g_ptr_array_add(job->waiters, waiter);
}

static Problem *queue_full(const Settings *limits) {
    return problem_new(503, "queue_full", "the queue of %d jobs is full", (int)limits->queue_size);
}

static Problem *check_room(const Scheduler *scheduler, bool needs_job) {
    const Settings *settings = scheduler->settings;
    /* Waiters hold connections, and some must be left for hits and health checks. */
    if (scheduler->stats.waiters >= settings->max_connections * 3 / 4)
        return problem_new(503, "overloaded", "too many requests are waiting for jobs");
    int64_t jobs =
        scheduler->stats.running - scheduler->running_in_background + fair_queue_length(scheduler->queue);
    return needs_job && jobs >= settings->workers + settings->queue_size ? queue_full(settings) : NULL;
}

/* What became of work that was submitted. */
typedef struct {
    Problem *refusal;
    bool is_queued; /* as a job of its own, which has taken the data */
    Job *displaced; /* another owner's, which made room and must be refused */
} Admission;

/* The lock is held. */
static Admission admit(Scheduler *scheduler, const Work *work, Waiter *waiter) {
    const Owner *owner = work->owner;
    if (scheduler->draining)
        return (Admission){.refusal = problem_shutting_down()};
    Job *job = work->name ? g_hash_table_lookup(scheduler->joinable, work->name) : NULL;
    if (!job &&
        fair_queue_length_of(scheduler->queue, owner) >= MAX(owner->limits->queue_size, 1) + owner->jobs)
        return (Admission){.refusal = queue_full(owner->limits)};
    g_autoptr(Problem) no_room = check_room(scheduler, !job);
    Job *displaced =
        no_room && !job ? close_queued(scheduler, fair_queue_find_excess(scheduler->queue, owner)) : NULL;
    if (no_room && !displaced)
        return (Admission){.refusal = g_steal_pointer(&no_room)};
    scheduler->stats.shared += job != NULL;
    join(scheduler, job ? job : queue_job(scheduler, work, PRIORITY_ORDINARY), waiter);
    if (!job && work->name)
        g_hash_table_insert(scheduler->joinable, (char *)work->name, waiter->job);
    return (Admission){.is_queued = !job, .displaced = displaced};
}

void scheduler_submit(Scheduler *scheduler, const Work *work, Waiter *waiter) {
    g_mutex_lock(&scheduler->lock);
    bool is_done = work->find_outcome && work->find_outcome(work->data);
    Admission admission = is_done ? (Admission){0} : admit(scheduler, work, waiter);
    g_mutex_unlock(&scheduler->lock);
    g_autoptr(Problem) no_room = admission.displaced ? queue_full(scheduler->settings) : NULL;
    if (admission.displaced)
        notify_and_free(admission.displaced, no_room);
    if (is_done || admission.refusal)
        waiter->notify(waiter->data, is_done ? work->data : NULL, admission.refusal);
    problem_free(admission.refusal);
    if (!admission.is_queued)
        work->free_data(work->data);
}

void scheduler_force(Scheduler *scheduler, const Work *work, Priority priority, Waiter *waiter) {
    g_mutex_lock(&scheduler->lock);
    g_autoptr(Problem) refusal = scheduler->draining ? problem_shutting_down() : NULL;
    if (!refusal)
        join(scheduler, queue_job(scheduler, work, priority), waiter);
    g_mutex_unlock(&scheduler->lock);
    if (refusal) {
        waiter->notify(waiter->data, NULL, refusal);
        work->free_data(work->data);
    }
}

Withdrawal scheduler_withdraw(Scheduler *scheduler, Waiter *waiter) {
    Job *unstarted = NULL;
    g_mutex_lock(&scheduler->lock);
    Job *job = g_steal_pointer(&waiter->job);
    bool withdrawn = job && g_ptr_array_remove(job->waiters, waiter),
         was_last = withdrawn && !job->waiters->len;
    scheduler->stats.waiters -= withdrawn;
    if (was_last) {
        close_job(scheduler, job);
        if (job->slot) {
            eventfd_write(job->slot->cancel_fd, 1);
        } else {
            fair_queue_leave(scheduler->queue, &job->ticket);
            unstarted = job;
        }
    }
    g_mutex_unlock(&scheduler->lock);
    if (unstarted)
        free_job(unstarted);
    return was_last ? WITHDRAWAL_CANCELLED_JOB : withdrawn ? WITHDRAWAL_LEFT_JOB : WITHDRAWAL_TOO_LATE;
}

void scheduler_visit_jobs(Scheduler *scheduler, bool (*visit)(const JobSight *job, void *data), void *data) {
    LOCK_UNTIL_RETURN(&scheduler->lock);
    int64_t now = g_get_monotonic_time();
    for (const GList *link = scheduler->open.head; link; link = link->next) {
        const Job *job = link->data;
        const JobSight sight = {&job->work, job->serial, now - job->queued_at, job->slot != NULL,
                                job->ticket.priority == PRIORITY_BACKGROUND};
        if (!visit(&sight, data))
            return;
    }
}

bool scheduler_cancel(Scheduler *scheduler, uint64_t serial) {
    g_mutex_lock(&scheduler->lock);
    const GList *link = scheduler->open.head;
    while (link && ((const Job *)link->data)->serial != serial)
        link = link->next;
    Job *job = link ? link->data : NULL, *unstarted = job && !job->slot ? close_queued(scheduler, job) : NULL;
    if (job && !unstarted) {
        job->is_cancelled = true;
        stop_sharing(scheduler, job);
        eventfd_write(job->slot->cancel_fd, 1);
    }
    g_mutex_unlock(&scheduler->lock);
    g_autoptr(Problem) refusal = problem_cancelled_by_admin();
    if (unstarted)
        notify_and_free(unstarted, refusal);
    return job != NULL;
}

static Job *close_first_queued(Scheduler *scheduler) {
    LOCK_UNTIL_RETURN(&scheduler->lock);
    return close_queued(scheduler, fair_queue_peek(scheduler->queue));
}

void scheduler_drain(Scheduler *scheduler) {
    g_mutex_lock(&scheduler->lock);
    scheduler->draining = true;
    g_cond_broadcast(&scheduler->job_queued);
    g_mutex_unlock(&scheduler->lock);

    g_autoptr(Problem) problem = problem_shutting_down();
    for (Job *job; (job = close_first_queued(scheduler));)
        notify_and_free(job, problem);
    for (Slot *slot = scheduler->slots; slot < scheduler->slots + scheduler->slot_count; slot++) {
        if (slot->thread)
            g_thread_join(g_steal_pointer(&slot->thread));
        io_close(&slot->cancel_fd);
    }
}

void scheduler_free(Scheduler *scheduler) {
    scheduler_drain(scheduler);
    g_hash_table_unref(scheduler->joinable);
    fair_queue_free(scheduler->queue);
    g_cond_clear(&scheduler->job_queued);
    g_mutex_clear(&scheduler->lock);
    g_free(scheduler->slots);
    g_free(scheduler);
}

SchedulerStats scheduler_stats(Scheduler *scheduler) {
    LOCK_UNTIL_RETURN(&scheduler->lock);
    SchedulerStats stats = scheduler->stats;
    stats.queued = fair_queue_length(scheduler->queue);
    return stats;
}
