#include "server/scheduling/scheduler.h"

#include "server/common/error.h"
#include "server/common/lock.h"
#include "server/compile/other_versions.h"
#include "server/metrics.h"
#include "server/storage/traces.h"
#include "support/io.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

/* A thread that runs one job at a time. */
typedef struct {
    Scheduler *scheduler;
    GThread *thread;
    int cancel_fd;
    Job *can_yield; /* its job, if that is in the background and has not been told to make room */
} Slot;

struct Job {
    Task task;
    int64_t queued_at;
    GPtrArray *waiters;
    Ticket ticket;
    Slot *slot;
    bool internal; /* from scheduler_run */
};

struct Scheduler {
    const Settings *settings;
    Toolchains *toolchains;
    Cache *cache;
    CrashStore *crashes;
    Slot *slots;
    int64_t slot_count;

    GMutex lock; /* guards all below, and every job's and waiter's links; taken before the cache's */
    GCond job_queued;
    FairQueue *queue;
    int64_t running_in_background;
    GHashTable *joinable; /* from Task to Job */
    SchedulerStats stats;
    bool draining;
};

Problem *problem_shutting_down(void) {
    return problem_new(503, "shutting_down", "the server is shutting down");
}

static guint hash_task(const void *task) {
    return entry_id_hash(&((const Task *)task)->id);
}

/* The limits are not in the key, but a job that reaches one says nothing about a job with another. */
static gboolean tasks_equal(const void *a, const void *b) {
    const Task *first = a, *second = b;
    return entry_id_equal(&first->id, &second->id) && first->worker == second->worker &&
           first->request->timeout_ms == second->request->timeout_ms &&
           first->request->memory_mb == second->request->memory_mb;
}

static void free_job(Job *job) {
    task_clear(&job->task);
    g_ptr_array_unref(job->waiters);
    g_free(job);
}

/* From here on nobody joins the job or withdraws from it. The lock is held. */
static void close_job(Scheduler *scheduler, Job *job) {
    if (g_hash_table_lookup(scheduler->joinable, &job->task) == job)
        g_hash_table_remove(scheduler->joinable, &job->task);
    for (guint i = 0; i < job->waiters->len; i++)
        ((Waiter *)job->waiters->pdata[i])->job = NULL;
    scheduler->stats.waiters -= job->waiters->len;
}

static void notify_and_free(Job *job, Entry *entry, const Problem *problem) {
    for (guint i = 0; i < job->waiters->len; i++) {
        Waiter *waiter = job->waiters->pdata[i];
        waiter->notify(waiter->data, entry, problem);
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
    g_autoptr(Problem) problem = NULL;
    int64_t queued_us = g_get_monotonic_time() - job->queued_at;
    g_autoptr(Entry) entry =
        task_run(&job->task, job->task.owner.limits, queued_us, job->slot->cancel_fd, &problem);
    if (entry && !job->internal)
        metrics_count_job(json_get_text(json_object_get(entry->result->details, "crash"), "signature"),
                          queued_us, g_get_monotonic_time() - job->queued_at - queued_us);
    if (entry && !job->internal)
        other_versions_add_hint(scheduler->toolchains, &job->task, job->slot->cancel_fd, entry->result);
    if (entry && !job->internal && job->task.request->cache != CACHE_BYPASS)
        traces_put(scheduler->cache, entry);
    /* Before the job closes, so that an equal request always finds one or the other. */
    if (entry && !job->internal && !status_is_failure(entry->result->status) &&
        job->task.request->cache != CACHE_BYPASS)
        cache_put(scheduler->cache, entry);
    /* Before any reply names the crash. */
    if (entry && !job->internal && status_is_failure(entry->result->status))
        crash_store_add(scheduler->crashes, entry, job->task.request, job->task.module, CRASH_OCCURRED);

    g_mutex_lock(&scheduler->lock);
    close_job(scheduler, job);
    fair_queue_leave(scheduler->queue, &job->ticket);
    scheduler->stats.running--;
    scheduler->running_in_background -= job->ticket.priority == PRIORITY_BACKGROUND;
    job->slot->can_yield = NULL;
    if (entry && !job->internal)
        scheduler->stats.finished[entry->result->status]++;
    g_mutex_unlock(&scheduler->lock);
    notify_and_free(job, entry, problem);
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

Scheduler *scheduler_start(const Settings *settings, Toolchains *toolchains, Cache *cache,
                           CrashStore *crashes, GError **error) {
    Scheduler *scheduler = g_new0(Scheduler, 1);
    scheduler->settings = settings;
    scheduler->toolchains = toolchains;
    scheduler->cache = cache;
    scheduler->crashes = crashes;
    scheduler->slots = g_new0(Slot, settings->workers);
    scheduler->queue = fair_queue_new();
    scheduler->joinable = g_hash_table_new(hash_task, tasks_equal);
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
            own = g_str_equal(slot->can_yield->task.owner.name, owner->name) ? slot : own;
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

static Job *queue_job(Scheduler *scheduler, const Task *task, Priority priority) {
    Job *job = g_new(Job, 1);
    *job = (Job){.task = task_copy(task), .queued_at = g_get_monotonic_time(), .waiters = g_ptr_array_new()};
    fair_queue_push(scheduler->queue, &job->ticket, job, &task->owner, priority);
    if (priority == PRIORITY_ORDINARY)
        make_room(scheduler, &task->owner);
    g_cond_signal(&scheduler->job_queued);
    return job;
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

/* The lock is held. Where there is no room, another owner's job may become `displaced`, for the caller to
 * refuse. */
static Problem *admit(Scheduler *scheduler, const Task *task, Waiter *waiter, Job **displaced) {
    const Owner *owner = &task->owner;
    if (scheduler->draining)
        return problem_shutting_down();
    Job *job = task->request->cache == CACHE_BYPASS ? NULL : g_hash_table_lookup(scheduler->joinable, task);
    if (!job &&
        fair_queue_length_of(scheduler->queue, owner) >= MAX(owner->limits->queue_size, 1) + owner->jobs)
        return queue_full(owner->limits);
    g_autoptr(Problem) problem = check_room(scheduler, !job);
    if (problem &&
        (job || !(*displaced = close_queued(scheduler, fair_queue_find_excess(scheduler->queue, owner)))))
        return g_steal_pointer(&problem);
    scheduler->stats.shared += job != NULL;
    scheduler->stats.waiters++;
    waiter->job = job ? job : queue_job(scheduler, task, PRIORITY_ORDINARY);
    if (!job && task->request->cache != CACHE_BYPASS)
        g_hash_table_insert(scheduler->joinable, &waiter->job->task, waiter->job);
    g_ptr_array_add(waiter->job->waiters, waiter);
    return NULL;
}

void scheduler_submit(Scheduler *scheduler, const Task *task, Waiter *waiter) {
    g_mutex_lock(&scheduler->lock);
    /* An equal job may have ended since the caller looked. */
    g_autoptr(Entry) entry =
        task->request->cache == CACHE_USE ? cache_peek(scheduler->cache, &task->id) : NULL;
    Job *displaced = NULL;
    g_autoptr(Problem) problem = entry ? NULL : admit(scheduler, task, waiter, &displaced);
    g_mutex_unlock(&scheduler->lock);
    g_autoptr(Problem) no_room = displaced ? queue_full(scheduler->settings) : NULL;
    if (displaced)
        notify_and_free(displaced, NULL, no_room);
    if (entry || problem)
        waiter->notify(waiter->data, entry, problem);
}

bool scheduler_withdraw(Scheduler *scheduler, Waiter *waiter) {
    Job *unstarted = NULL;
    g_mutex_lock(&scheduler->lock);
    Job *job = g_steal_pointer(&waiter->job);
    bool withdrawn = job && g_ptr_array_remove(job->waiters, waiter);
    scheduler->stats.waiters -= withdrawn;
    if (withdrawn && !job->waiters->len) {
        close_job(scheduler, job);
        scheduler->stats.cancelled += !job->internal;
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
    return withdrawn;
}

/* What the caller of scheduler_run waits for. */
typedef struct {
    int ended_fd;
    Entry *entry;
    Problem *problem;
} Outcome;

static void take_outcome(void *data, Entry *entry, const Problem *problem) {
    Outcome *outcome = data;
    outcome->entry = entry ? entry_ref(entry) : NULL;
    outcome->problem = problem ? problem_copy(problem) : NULL;
    eventfd_write(outcome->ended_fd, 1);
}

static bool queue_internal_job(Scheduler *scheduler, const Task *task, Priority priority, Waiter *waiter) {
    LOCK_UNTIL_RETURN(&scheduler->lock);
    if (scheduler->draining)
        return false;
    waiter->job = queue_job(scheduler, task, priority);
    waiter->job->internal = true;
    g_ptr_array_add(waiter->job->waiters, waiter);
    scheduler->stats.waiters++;
    return true;
}

/* False if the job had to yield its slot. */
static bool try_internal_job(Scheduler *scheduler, const Task *task, Priority priority, int cancel_fd,
                             Outcome *outcome) {
    Waiter waiter = {.notify = take_outcome, .data = outcome};
    if (!queue_internal_job(scheduler, task, priority, &waiter)) {
        outcome->problem = problem_shutting_down();
        return true;
    }
    struct pollfd watched[] = {{.fd = cancel_fd, .events = POLLIN},
                               {.fd = outcome->ended_fd, .events = POLLIN}};
    TEMP_FAILURE_RETRY(poll(watched, G_N_ELEMENTS(watched), -1));
    if (watched[0].revents && scheduler_withdraw(scheduler, &waiter)) {
        outcome->problem = problem_new(503, "cancelled", "the job was cancelled");
        return true;
    }
    TEMP_FAILURE_RETRY(eventfd_read(outcome->ended_fd, &(eventfd_t){0}));
    return outcome->entry || strcmp(outcome->problem->code, "cancelled") != 0;
}

Entry *scheduler_run(Scheduler *scheduler, const Task *task, Priority priority, int cancel_fd,
                     Problem **problem) {
    Outcome outcome = {.ended_fd = eventfd(0, EFD_CLOEXEC)};
    if (outcome.ended_fd < 0) {
        *problem = problem_new(503, "overloaded", "cannot start a job: %s", g_strerror(errno));
        return NULL;
    }
    while (!try_internal_job(scheduler, task, priority, cancel_fd, &outcome))
        g_clear_pointer(&outcome.problem, problem_free);
    io_close(&outcome.ended_fd);
    if (!outcome.entry)
        *problem = outcome.problem;
    return outcome.entry;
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
        notify_and_free(job, NULL, problem);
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
