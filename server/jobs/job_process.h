/* The daemon's side of one job process: its descriptors, and the wall clock that it alone enforces. */
#pragma once

#include "server/jobs/job_report.h"

typedef struct JobProcess JobProcess;

/* Asks the worker at the other end of `control` to fork, and does not wait. NULL, with errno, on failure. */
JobProcess *job_process_order(int control, JobShape shape);

/* Also ends the process. */
void job_process_free(JobProcess *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobProcess, job_process_free)

/* Frees it a moment later. Taking a process down keeps a core busy for a millisecond or more, which the reply
 * should have first. */
void job_process_retire(JobProcess *process);

typedef struct {
    JobTask task;
    JobShape shape;
    Blob *attachments[ATTACHMENT_COUNT]; /* NULL for those that the task does not have */
    int64_t timeout_ms, memory_mb;
    size_t output_limit;
    int cancel_fd;
} Assignment;

typedef enum {
    JOB_NEVER_BEGAN, /* the process was gone before it got the assignment */
    JOB_ENDED,       /* the report says how, or is empty if the process was killed */
    JOB_TIMED_OUT,
    JOB_CANCELLED,
} JobEnd;

void job_process_begin(JobProcess *process, const Assignment *assignment);

/* Blocks until the job has ended. */
JobEnd job_process_await(JobProcess *process, const Assignment *assignment, JobReport *report);

/* Seals and returns the output. NULL if the job has tampered with it or passed the limit. */
Blob *job_process_take_output(JobProcess *process, size_t limit);

/* As the kernel had counted it when the job was last heard of, so a job cannot lie about it. */
int64_t job_process_cpu_us(const JobProcess *process);
