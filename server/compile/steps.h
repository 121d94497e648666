/* The way of a request, step by step: settle, key, look up, gather, run, store. A hit ends after the third.
 * plan.h takes a miss through the others, once for each of its jobs. */
#pragma once

#include "server/compile/compiler.h"
#include "server/compile/task.h"

/* An HTTP thread serves many connections, so it may wait neither for the database nor for a worker's start.
 */
typedef enum { WITHOUT_WAITING, MAY_WAIT } Patience;

/* Checks the request of a task that has its owner, and gives it limits, device libraries, tools and, unless
 * it has one, a worker. NULL, or the refusal. Without waiting, the worker stays NULL if it must be started
 * first, or a tool must be read. */
Problem *compile_settle(const Compiler *compiler, Task *task, Patience patience);

/* The last part of settling, which every job passes: checks the right to run machine code. A task with
 * plugins gets its toolchain's worker for them, and any other the plain one. */
Problem *compile_choose_worker(const Compiler *compiler, Task *task, Patience patience);

/* Gives a settled task its id. `input` is the digest of its module, which it need not have. */
void compile_key(Task *task, const char *space, const Digest *input);

/* The stored entry, or NULL. `claim` is as for cache_get. If the entry's trace has been evicted, or its hint
 * is for other toolchains, the task becomes one that refreshes it. */
Entry *compile_look_up(const Compiler *compiler, Task *task, Patience patience, Claim *claim);

/* Makes sure that the task holds all that a job reads: its module, which may be one of its files, and their
 * bytes. It may wait for the database. NULL, or the refusal, such as a 404 that says what to send. */
Problem *compile_gather(const Compiler *compiler, Task *task);

/* Gives the crash of a result, which nobody else has seen yet, a new id. */
void compile_name_crash(Result *result, const char *node);

/* Blocks until the job has ended; see worker_run. `queued_us` is how long the task waited. */
Result *compile_run(const Task *task, int64_t queued_us, int cancel_fd, Problem **problem);

/* Turns the result of a job, which nobody else has seen yet, into an entry, and keeps that: a failure among
 * the crashes, and anything else in the cache. */
Entry *compile_store(const Compiler *compiler, const Task *task, Result *result);
