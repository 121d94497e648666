#include "server/compile/job.h"

#include "server/compile/other_versions.h"
#include "server/compile/steps.h"
#include "server/compile/tally.h"
#include "support/io.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

/* The data of the scheduler's work. It ends with an entry or a problem. */
typedef struct {
    const Compiler *compiler;
    Task task;
    char *name;
    Entry *entry;
    Problem *problem;
} Run;

static void free_run(void *data) {
    Run *run = data;
    task_clear(&run->task);
    g_free(run->name);
    entry_unref(run->entry);
    problem_free(run->problem);
    g_free(run);
}

static void pass_on(void *data, void *done, const Problem *refusal) {
    const JobWaiter *waiter = data;
    const Run *run = done;
    waiter->notify(waiter->data, run ? run->entry : NULL, run ? run->problem : refusal);
}

/* Takes `name`. */
static Work prepare(const Compiler *compiler, const Task *task, char *name, JobWaiter *waiter) {
    Run *run = g_new(Run, 1);
    *run = (Run){.compiler = compiler, .task = task_copy(task), .name = name};
    waiter->in_queue = (Waiter){.notify = pass_on, .data = waiter};
    return (Work){.owner = &run->task.owner,
                  .name = name,
                  .space = run->task.id.space,
                  .module = request_module_name(run->task.request),
                  .action = action_names[task->request->action],
                  .data = run,
                  .free_data = free_run};
}

/* The limits are not in the key, but a job that reaches one says nothing about a job with another. */
static char *name_for_sharing(const Task *task) {
    const Request *request = task->request;
    if (request->cache == CACHE_BYPASS)
        return NULL;
    return g_strdup_printf("%s %s %p %" G_GINT64_FORMAT " %" G_GINT64_FORMAT, task->id.space,
                           task->id.key.hex, (void *)task->worker, request->timeout_ms, request->memory_mb);
}

/* It stores before the job closes, so that an equal request always finds one or the other. */
static void run_and_store(void *data, int64_t queued_us, int cancel_fd) {
    Run *run = data;
    int64_t started = g_get_monotonic_time();
    g_autoptr(Result) result = compile_run(&run->task, queued_us, cancel_fd, &run->problem);
    if (!result)
        return;
    tally_job(result, queued_us, g_get_monotonic_time() - started);
    other_versions_add_hint(run->compiler->toolchains, &run->task, cancel_fd, result);
    run->entry = compile_store(run->compiler, &run->task, result);
}

static bool find_in_memory(void *data) {
    Run *run = data;
    run->entry = compile_look_up(run->compiler, &run->task, WITHOUT_WAITING, NULL);
    return run->entry != NULL;
}

void job_submit(const Compiler *compiler, const Task *task, JobWaiter *waiter) {
    Work work = prepare(compiler, task, name_for_sharing(task), waiter);
    work.run = run_and_store;
    work.find_outcome = find_in_memory;
    scheduler_submit(compiler->scheduler, &work, &waiter->in_queue);
}

bool job_withdraw(const Compiler *compiler, JobWaiter *waiter) {
    Withdrawal withdrawal = scheduler_withdraw(compiler->scheduler, &waiter->in_queue);
    if (withdrawal == WITHDRAWAL_CANCELLED_JOB)
        tally_cancelled_job();
    return withdrawal != WITHDRAWAL_TOO_LATE;
}

static void run_only(void *data, int64_t queued_us, int cancel_fd) {
    Run *run = data;
    g_autoptr(Result) result = compile_run(&run->task, queued_us, cancel_fd, &run->problem);
    run->entry = result ? task_entry(&run->task, result) : NULL;
}

/* What the caller of job_run_blocking waits for. */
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

/* False if the job had to yield its slot. */
static bool try_job(const Compiler *compiler, const Task *task, Priority priority, int cancel_fd,
                    Outcome *outcome) {
    JobWaiter waiter = {.notify = take_outcome, .data = outcome};
    Work work = prepare(compiler, task, NULL, &waiter);
    work.run = run_only;
    scheduler_force(compiler->scheduler, &work, priority, &waiter.in_queue);
    struct pollfd watched[] = {{.fd = cancel_fd, .events = POLLIN},
                               {.fd = outcome->ended_fd, .events = POLLIN}};
    TEMP_FAILURE_RETRY(poll(watched, G_N_ELEMENTS(watched), -1));
    if (watched[0].revents &&
        scheduler_withdraw(compiler->scheduler, &waiter.in_queue) != WITHDRAWAL_TOO_LATE) {
        outcome->problem = problem_new(503, "cancelled", "the job was cancelled");
        return true;
    }
    TEMP_FAILURE_RETRY(eventfd_read(outcome->ended_fd, &(eventfd_t){0}));
    return outcome->entry || strcmp(outcome->problem->code, "cancelled") != 0;
}

Entry *job_run_blocking(const Compiler *compiler, const Task *task, Priority priority, int cancel_fd,
                        Problem **problem) {
    g_auto(Task) chosen = task_copy(task);
    Problem *refusal = compile_choose_worker(compiler, &chosen, MAY_WAIT);
    if (refusal) {
        *problem = refusal;
        return NULL;
    }
    Outcome outcome = {.ended_fd = eventfd(0, EFD_CLOEXEC)};
    if (outcome.ended_fd < 0) {
        *problem = problem_new(503, "overloaded", "cannot start a job: %s", g_strerror(errno));
        return NULL;
    }
    while (!try_job(compiler, &chosen, priority, cancel_fd, &outcome))
        g_clear_pointer(&outcome.problem, problem_free);
    io_close(&outcome.ended_fd);
    if (!outcome.entry)
        *problem = outcome.problem;
    return outcome.entry;
}
