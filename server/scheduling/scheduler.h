/* Runs tasks, `--workers` at a time and their owners in turn, and puts their results in the cache. Equal
 * tasks in flight share one job, which is cancelled when nobody waits for it any more. Any thread may call
 * these functions. */
#pragma once

#include "server/compile/task.h"
#include "server/jobs/toolchains.h"
#include "server/scheduling/fair_queue.h"
#include "server/storage/cache.h"
#include "server/storage/crash_store.h"

typedef struct Scheduler Scheduler;
typedef struct Job Job;

/* Somebody who wants a task's result. The caller owns it, and keeps it until it is notified or withdrawn. */
typedef struct {
    /* Called once, on any thread, with no lock held. It borrows either an entry or a problem. */
    void (*notify)(void *data, Entry *entry, const Problem *problem);
    void *data;
    Job *job; /* the scheduler's own; start it as NULL */
} Waiter;

typedef struct {
    int64_t finished[STATUS_COUNT];
    int64_t running, queued, waiters, cancelled, shared;
} SchedulerStats;

Scheduler *scheduler_start(const Settings *settings, Toolchains *toolchains, Cache *cache,
                           CrashStore *crashes, GError **error);

/* Copies the task. The waiter may be notified before this returns: of a full queue, for one. */
void scheduler_submit(Scheduler *scheduler, const Task *task, Waiter *waiter);

/* True if the waiter will not be notified; false if that has happened, or is under way. */
bool scheduler_withdraw(Scheduler *scheduler, Waiter *waiter);

/* Runs a job of the daemon's own, and blocks until it has ended. It is not shared, cached, counted or
 * recorded as a crash, and the task needs no id. It is cancelled once `cancel_fd` is readable; -1 for never.
 * NULL, with `problem`, as for worker_run, or with 503 "shutting_down". */
Entry *scheduler_run(Scheduler *scheduler, const Task *task, Priority priority, int cancel_fd,
                     Problem **problem);

/* Refuses the queued tasks and all later ones, and waits for the running jobs. */
void scheduler_drain(Scheduler *scheduler);
void scheduler_free(Scheduler *scheduler);

SchedulerStats scheduler_stats(Scheduler *scheduler);

/* The refusal that a daemon gives once it has been told to stop. */
Problem *problem_shutting_down(void);
