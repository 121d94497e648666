/* One compilation: what it needs, and how it becomes an entry. */
#pragma once

#include "server/access/caller.h"
#include "server/jobs/worker.h"

/* Owns what it points to. */
typedef struct {
    EntryId id;
    Request *request; /* with its limits settled */
    Blob *module;
    FileSet libraries;
    Worker *worker; /* the one that the key was taken from */
    Owner owner;
} Task;

Task task_copy(const Task *task);
void task_clear(Task *task);

/* Gives the request these limits where it has none. NULL, or why it asks for too much. */
Problem *task_settle_limits(Request *request, const Settings *settings);

/* Blocks until the job has ended; see worker_run. `queued_us` is how long the task waited. */
Entry *task_run(const Task *task, const Settings *settings, int64_t queued_us, int cancel_fd,
                Problem **problem);
