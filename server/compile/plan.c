/* One thread at a time drives a plan: it starts and withdraws jobs, and takes steps. Any other only notes
 * what has happened, which the driver then sees. So a round of hits needs no recursion, and a job is never
 * withdrawn while it is being submitted. */
#include "server/compile/plan.h"

#include "server/compile/steps.h"
#include "server/compile/tally.h"

/* One job of a round. It holds a reference to its plan while it is pending. */
typedef struct {
    Plan *plan;
    Task task;
    JobWaiter waiter;
    Entry *entry;
    bool was_hit;
} Part;

/* Reference-counted. */
struct Plan {
    const Compiler *compiler;
    OutcomeHandler *notify;
    void *data;

    /* The driver's own. */
    Task task;
    PlanStep *step;
    void *state;
    GDestroyNotify free_state;
    GPtrArray *parts; /* of this round */
    guint started;    /* how many of them */
    GArray *hits;     /* of bool, for the last round */
    bool has_failed_job, has_left_jobs;

    GMutex lock; /* guards all below, and the parts' entries */
    int64_t pending;
    Problem *problem;
    bool is_driven;
    bool is_over; /* it was withdrawn, or has its answer */
};

static void free_part(void *data) {
    Part *part = data;
    task_clear(&part->task);
    entry_unref(part->entry);
    g_free(part);
}

static void clear_plan(void *box) {
    Plan *plan = box;
    g_ptr_array_unref(plan->parts);
    g_array_unref(plan->hits);
    problem_free(plan->problem);
    g_mutex_clear(&plan->lock);
}

void plan_unref(Plan *plan) {
    if (plan)
        g_atomic_rc_box_release_full(plan, clear_plan);
}

const Task *plan_task(const Plan *plan) {
    return &plan->task;
}

const Compiler *plan_compiler(const Plan *plan) {
    return plan->compiler;
}

bool plan_was_hit(const Plan *plan, size_t job) {
    return g_array_index(plan->hits, bool, job);
}

void plan_set_state(Plan *plan, void *state, GDestroyNotify free_state) {
    if (plan->free_state)
        plan->free_state(plan->state);
    plan->state = state;
    plan->free_state = free_state;
}

void *plan_state(const Plan *plan) {
    return plan->state;
}

static void add_part(Plan *plan, Task task) {
    Part *part = g_new(Part, 1);
    *part = (Part){.plan = plan, .task = task};
    g_ptr_array_add(plan->parts, part);
}

Problem *plan_ask(Plan *plan, const Request *request, Blob *module) {
    const Task *whole = &plan->task;
    Task task = {.request = request_copy(request),
                 .module = blob_ref(module),
                 .worker = worker_ref(whole->worker),
                 .owner = whole->owner,
                 .held_files = held_files_ref(whole->held_files)};
    if (request->cache != CACHE_BYPASS)
        task.request->cache = whole->request->cache;
    Problem *problem = compile_settle(plan->compiler, &task, MAY_WAIT);
    if (problem) {
        task_clear(&task);
        return problem;
    }
    compile_key(&task, whole->id.space, blob_digest(module));
    add_part(plan, task);
    return NULL;
}

void plan_ask_tool(Plan *plan, const Request *request, CudaCall *call) {
    Task task = task_copy(&plan->task);
    request_free(task.request);
    task.request = request_copy(request);
    task.call = cuda_call_ref(call);
    Digest key = cuda_call_key(call);
    task.id = entry_id(plan->task.id.space, &key);
    add_part(plan, task);
}

Result *plan_one_job(Plan *plan, Entry *const *entries, size_t count, G_GNUC_UNUSED Problem **problem) {
    if (count)
        return result_ref(entries[0]->result);
    add_part(plan, task_copy(&plan->task));
    return NULL;
}

static void drive(Plan *plan);

static void on_part_over(void *data, Entry *entry, const Problem *problem) {
    Part *part = data;
    g_autoptr(Plan) plan = part->plan;
    g_mutex_lock(&plan->lock);
    part->entry = entry ? entry_ref(entry) : NULL;
    if (problem && !plan->problem)
        plan->problem = problem_copy(problem);
    plan->pending--;
    g_mutex_unlock(&plan->lock);
    drive(plan);
}

static void start_part(Plan *plan, Part *part) {
    g_atomic_rc_box_acquire(plan);
    part->waiter = (JobWaiter){.notify = on_part_over, .data = part};
    bool has_missed = entry_id_equal(&part->task.id, &plan->task.id);
    g_autoptr(Entry) entry = has_missed ? NULL : compile_look_up(plan->compiler, &part->task, MAY_WAIT, NULL);
    part->was_hit = entry != NULL;
    g_autoptr(Problem) problem = entry ? NULL : compile_gather(plan->compiler, &part->task);
    if (entry || problem)
        on_part_over(part, entry, problem);
    else
        job_submit(plan->compiler, &part->task, &part->waiter);
}

/* The caller has a reference to the plan besides those of the parts. */
static void leave_jobs(Plan *plan) {
    for (guint i = 0; i < plan->started; i++) {
        Part *part = plan->parts->pdata[i];
        if (job_withdraw(plan->compiler, &part->waiter))
            on_part_over(part, NULL, NULL);
    }
}

/* True for only one caller, who is the one to answer. */
static bool end(Plan *plan) {
    g_mutex_lock(&plan->lock);
    bool was_over = plan->is_over;
    plan->is_over = true;
    g_mutex_unlock(&plan->lock);
    return !was_over;
}

static Entry *store_result(Plan *plan, Result *result, const GPtrArray *entries) {
    Entry *first = entries->len ? entries->pdata[0] : NULL;
    if (first && first->result == result && entry_id_equal(&first->id, &plan->task.id))
        return entry_ref(first);
    Entry *entry = task_entry(&plan->task, result);
    if (result->status == STATUS_OK && result_crash(result).signature) {
        g_autoptr(Entry) unrecorded = entry;
        entry = crash_store_add(plan->compiler->crashes, unrecorded, plan->task.request, plan->task.module,
                                CRASH_OCCURRED);
    }
    if (!plan->has_failed_job && !status_is_failure(result->status) &&
        plan->task.request->cache != CACHE_BYPASS)
        cache_put(plan->compiler->cache, entry);
    return entry;
}

/* Ends a round. It gives a result or a problem, or else the plan has the next round's parts. */
static Result *call_step(Plan *plan, const GPtrArray *entries, Problem **problem) {
    g_array_set_size(plan->hits, 0);
    for (guint i = 0; i < plan->parts->len; i++)
        g_array_append_val(plan->hits, ((Part *)plan->parts->pdata[i])->was_hit);
    g_ptr_array_set_size(plan->parts, 0);
    plan->started = 0;
    Result *result = plan->step(plan, (Entry *const *)entries->pdata, entries->len, problem);
    if (!result && !*problem && !plan->parts->len)
        *problem = problem_new(503, "job_lost", "the request's plan has neither a job nor a result");
    return result;
}

static void take_step(Plan *plan) {
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func((GDestroyNotify)entry_unref);
    for (guint i = 0; i < plan->parts->len; i++) {
        Part *part = plan->parts->pdata[i];
        plan->has_failed_job |= status_is_failure(part->entry->result->status);
        g_ptr_array_add(entries, g_steal_pointer(&part->entry));
    }
    g_autoptr(Problem) problem = NULL;
    g_autoptr(Result) result = call_step(plan, entries, &problem);
    g_autoptr(Entry) entry = result && !problem ? store_result(plan, result, entries) : NULL;
    if ((entry || problem) && end(plan))
        plan->notify(plan->data, entry, problem);
}

/* The caller's reference may last as long as a slow client reads, and should keep nothing large alive. */
static void let_go(Plan *plan) {
    g_ptr_array_set_size(plan->parts, 0);
    plan->started = 0;
    plan_set_state(plan, NULL, NULL);
    task_clear(&plan->task);
}

typedef enum { MOVE_WAIT, MOVE_START_PART, MOVE_STEP, MOVE_REFUSE, MOVE_LEAVE_JOBS, MOVE_LET_GO } Move;

/* The lock is held. A round queues no more jobs than could run, so that one of any size fits in the queue. */
static Move next_move(const Plan *plan) {
    if (plan->is_over && !plan->has_left_jobs)
        return MOVE_LEAVE_JOBS;
    if (plan->is_over)
        return !plan->pending && plan->task.request ? MOVE_LET_GO : MOVE_WAIT;
    if (plan->problem)
        return MOVE_REFUSE;
    if (plan->started == plan->parts->len)
        return plan->pending ? MOVE_WAIT : MOVE_STEP;
    return plan->pending < MIN(plan->task.owner.jobs, plan->compiler->settings->workers) ? MOVE_START_PART
                                                                                         : MOVE_WAIT;
}

static void make_move(Plan *plan, Move move) {
    switch (move) {
    case MOVE_START_PART:
        start_part(plan, plan->parts->pdata[plan->started++]);
        break;
    case MOVE_STEP:
        take_step(plan);
        break;
    case MOVE_REFUSE:
        if (end(plan))
            plan->notify(plan->data, NULL, plan->problem);
        break;
    case MOVE_LEAVE_JOBS:
        plan->has_left_jobs = true;
        leave_jobs(plan);
        break;
    case MOVE_LET_GO:
        let_go(plan);
        break;
    case MOVE_WAIT:
        break;
    }
}

static void drive(Plan *plan) {
    g_mutex_lock(&plan->lock);
    for (Move move; !plan->is_driven && (move = next_move(plan)) != MOVE_WAIT;) {
        plan->is_driven = true;
        plan->pending += move == MOVE_START_PART;
        g_mutex_unlock(&plan->lock);
        make_move(plan, move);
        g_mutex_lock(&plan->lock);
        plan->is_driven = false;
    }
    g_mutex_unlock(&plan->lock);
}

static Plan *new_plan(const Compiler *compiler, const Task *task, PlanStep *step) {
    Plan *plan = g_atomic_rc_box_new(Plan);
    *plan = (Plan){.compiler = compiler,
                   .task = task_copy(task),
                   .step = step,
                   .parts = g_ptr_array_new_with_free_func(free_part),
                   .hits = g_array_new(false, false, sizeof(bool))};
    g_mutex_init(&plan->lock);
    return plan;
}

Plan *plan_start(const Compiler *compiler, const Task *task, PlanStep *step, OutcomeHandler *notify,
                 void *data) {
    Plan *plan = new_plan(compiler, task, step);
    plan->notify = notify;
    plan->data = data;
    plan->problem = compile_gather(compiler, &plan->task);
    if (!plan->problem && task->request->cache == CACHE_USE)
        tally_lookup(task, false);
    drive(plan);
    return plan;
}

bool plan_withdraw(Plan *plan) {
    bool withdrawn = end(plan);
    drive(plan);
    return withdrawn;
}

Entry *plan_run_blocking(const Compiler *compiler, const Task *task, PlanStep *step, Priority priority,
                         int cancel_fd, Problem **problem) {
    g_autoptr(Plan) plan = new_plan(compiler, task, step);
    g_autoptr(Result) result = NULL;
    while (!result && !*problem) {
        g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func((GDestroyNotify)entry_unref);
        for (guint i = 0; i < plan->parts->len && !*problem; i++) {
            const Part *part = plan->parts->pdata[i];
            g_ptr_array_add(entries, job_run_blocking(compiler, &part->task, priority, cancel_fd, problem));
        }
        result = *problem ? NULL : call_step(plan, entries, problem);
    }
    let_go(plan);
    return *problem ? NULL : task_entry(task, result);
}
