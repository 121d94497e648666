/* A task as one job of the scheduler. Any thread may call these functions. */
#pragma once

#include "server/compile/compiler.h"
#include "server/compile/task.h"

/* Called once, on any thread, with no lock held. It borrows either an entry or a problem. */
typedef void OutcomeHandler(void *data, Entry *entry, const Problem *problem);

/* The caller owns it, and keeps it until it is notified or withdrawn. */
typedef struct {
    OutcomeHandler *notify;
    void *data;
    Waiter in_queue; /* job_submit's own */
} JobWaiter;

/* Copies the task, which has its id and all that a job reads. Equal tasks in flight share one job, whose
 * result is stored before anybody hears of it. The waiter may be notified before this returns. */
void job_submit(const Compiler *compiler, const Task *task, JobWaiter *waiter);

/* True if the waiter will not be notified; false if that has happened, or is under way. */
bool job_withdraw(const Compiler *compiler, JobWaiter *waiter);

/* Runs a job of the daemon's own, and blocks until it has ended. It is not shared, cached, counted or
 * recorded as a crash, and the task needs no id. Its worker only names the toolchain, since plugins need
 * another. It is cancelled once `cancel_fd` is readable; -1 for never. NULL, with `problem`, as for
 * worker_run, or with 503 "shutting_down". */
Entry *job_run_blocking(const Compiler *compiler, const Task *task, Priority priority, int cancel_fd,
                        Problem **problem);
