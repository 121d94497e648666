/* Runs work, `--workers` at a time and its owners in turn. Work of one name shares one job, which is
 * cancelled when nobody waits for it any more. Any thread may call these functions. */
#pragma once

#include "schema/problem.h"
#include "server/scheduling/fair_queue.h"

typedef struct Scheduler Scheduler;
typedef struct Job Job;

/* What a slot is to do. The scheduler takes `data`, also from work that it refuses. */
typedef struct {
    const Owner *owner;                  /* lives as long as `data`, and so does the name */
    const char *name;                    /* NULL for work that is not shared */
    const char *space, *module, *action; /* for the list of jobs; they live as long too */
    void *data;

    /* Leaves its outcome in `data`. It should give up once `cancel_fd` is readable. */
    void (*run)(void *data, int64_t queued_us, int cancel_fd);

    /* May be NULL. True if it has found the outcome of an equal job that has just ended. It is asked under
     * the scheduler's lock, so it must be quick. */
    bool (*find_outcome)(void *data);

    GDestroyNotify free_data;
} Work;

/* The caller owns it, and keeps it until it is notified or withdrawn. */
typedef struct {
    /* Called once, on any thread, with no lock held. It borrows either the data of the work that was done,
     * which may be another waiter's, or a refusal. */
    void (*notify)(void *data, void *done, const Problem *refusal);
    void *data;
    Job *job; /* the scheduler's own; start it as NULL */
} Waiter;

typedef struct {
    int64_t running, queued, waiters, shared;
} SchedulerStats;

Scheduler *scheduler_start(const Settings *settings, GError **error);

/* The waiter may be notified before this returns: of a full queue, for one. */
void scheduler_submit(Scheduler *scheduler, const Work *work, Waiter *waiter);

/* The same past the limits of the queue, for a caller that has limits of its own. The work is not shared. */
void scheduler_force(Scheduler *scheduler, const Work *work, Priority priority, Waiter *waiter);

typedef enum {
    WITHDRAWAL_TOO_LATE, /* the waiter has been notified, or is about to be */
    WITHDRAWAL_LEFT_JOB, /* others still wait for it */
    WITHDRAWAL_CANCELLED_JOB,
} Withdrawal;

Withdrawal scheduler_withdraw(Scheduler *scheduler, Waiter *waiter);

/* Refuses the queued work and all that comes later, and waits for the running jobs. */
void scheduler_drain(Scheduler *scheduler);
void scheduler_free(Scheduler *scheduler);

SchedulerStats scheduler_stats(Scheduler *scheduler);

typedef struct {
    const Work *work;
    uint64_t serial; /* differs from those of the daemon's earlier runs too */
    int64_t age_us;
    bool is_running, is_background;
} JobSight;

/* The oldest first, until `visit` returns false. It is called under the scheduler's lock. */
void scheduler_visit_jobs(Scheduler *scheduler, bool (*visit)(const JobSight *job, void *data), void *data);

#define CANCELLED_BY_ADMIN "cancelled_by_admin"

/* Ends a job, and refuses all who wait for it in a way that they do not send again. False if there is none.
 */
bool scheduler_cancel(Scheduler *scheduler, uint64_t serial);

/* The refusal that a daemon gives once it has been told to stop. */
Problem *problem_shutting_down(void);
