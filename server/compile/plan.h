/* A request that missed the cache, as rounds of jobs. Each job has a key of its own, so it is cached, shared
 * and cancelled by itself. No thread waits for a plan: whichever ends a round's last job takes the next step.
 */
#pragma once

#include "server/compile/job.h"

typedef struct Plan Plan;

/* Gets the entries of the jobs that it last asked for, in that order, failures among them; at first, none. It
 * then does one of three things: returns a reference to the plan's result, sets `problem`, or asks for more.
 *
 * It must not wait, nor change what the entries hold. Steps of one plan never run at the same time. */
typedef Result *PlanStep(Plan *plan, Entry *const *entries, size_t count, Problem **problem);

/* The plan of an ordinary compile: one job, whose key is the plan's. */
PlanStep plan_one_job;

/* Copies the task. Its id must stand for the step too, since the result is cached under it, unless a job of
 * the plan has failed: another try, with other limits, might end differently. A result that is ok
 * and yet has a crash, as a miscompile does, is recorded.
 *
 * `notify` may be called before this returns. If a job is refused, so is the plan, and its other jobs are
 * cancelled. Drop the reference at any time. It may wait for the database. */
Plan *plan_start(const Compiler *compiler, const Task *task, PlanStep *step, OutcomeHandler *notify,
                 void *data);
void plan_unref(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_unref)

/* Leaves all of its jobs. True if `notify` will not be called; false if that has happened, or is under way.
 */
bool plan_withdraw(Plan *plan);

/* Takes a plan's steps on this thread, and runs its jobs one after another with job_run_blocking, so that
 * nothing is cached or recorded. The task must hold all that they read. */
Entry *plan_run_blocking(const Compiler *compiler, const Task *task, PlanStep *step, Priority priority,
                         int cancel_fd, Problem **problem);

/* The rest is for steps. */

const Task *plan_task(const Plan *plan);
const Compiler *plan_compiler(const Plan *plan);

/* Whether that one of the step's entries came from the cache. No output may depend on it. */
bool plan_was_hit(const Plan *plan, size_t job);

/* Adds a job to the next round, with the plan's owner, namespace, worker and use of the cache, unless the job
 * bypasses that. A round's jobs
 * run in parallel. NULL, or why the request is refused. */
Problem *plan_ask(Plan *plan, const Request *request, Blob *module) G_GNUC_WARN_UNUSED_RESULT;

/* The same for a run of one of NVIDIA's tools. `request` is a changed copy of the plan's own. It gives the
 * limits, and a failure is recorded with it and the plan's module, so it must lead to this call. */
void plan_ask_tool(Plan *plan, const Request *request, CudaCall *call);

/* What a step hands on to the later ones. It is NULL at first, and is freed when the plan ends. */
void plan_set_state(Plan *plan, void *state, GDestroyNotify free_state);
void *plan_state(const Plan *plan);
