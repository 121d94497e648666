#include "server/triage/reductions/search.h"

#include "server/compile/plans.h"
#include "support/text.h"

#include <poll.h>

/* A candidate may loop where the original did not, so it gets a multiple of the original's time. */
enum { TRIAL_TIME_FACTOR = 5, TRIAL_GRACE_MS = 2000 };

void search_clear(Search *search) {
    task_clear(&search->best);
    g_clear_pointer(&search->witness, entry_unref);
    g_clear_pointer(&search->fault, problem_free);
}

bool search_has_stopped(const Search *search) {
    return search->fault || poll(&(struct pollfd){.fd = search->stop_fd, .events = POLLIN}, 1, 0) == 1;
}

void search_enter_phase(Search *search, const char *phase) {
    search->phase = phase;
    search->on_progress(search, search->data);
}

void search_allow_time(Search *search, int64_t original_us) {
    search->trial_ms = original_us / G_TIME_SPAN_MILLISECOND * TRIAL_TIME_FACTOR + TRIAL_GRACE_MS;
}

bool search_is_of_invalid_module(const Search *search) {
    return search->stage == STAGE_PARSE || search->stage == STAGE_VERIFY;
}

static Entry *run_task(Search *search, const Task *task, Problem **problem) {
    Entry *entry = plan_run_blocking(search->compiler, task, plan_for(task->request), PRIORITY_BACKGROUND,
                                     search->stop_fd, problem);
    search->tests += entry != NULL;
    search->on_progress(search, search->data);
    return entry;
}

/* It borrows all that it points to. */
static Task task_for(const Search *search, Worker *worker, Request *request, Blob *module) {
    Task task = search->best;
    task.request = request;
    task.module = module;
    task.libraries = request->link ? task.libraries : (FileSet){0};
    task.worker = worker;
    return task;
}

Entry *search_run(Search *search, const Trial *trial, Problem **refusal) {
    if (search_has_stopped(search))
        return NULL;
    g_autoptr(Request) request = request_copy(trial->request);
    if (search->trial_ms)
        request->timeout_ms = MIN(request->timeout_ms, search->trial_ms);
    g_autoptr(Problem) problem =
        trial->option ? request_set_from_text(request, "llvm_args", trial->option) : NULL;
    Task task = task_for(search, trial->worker ? trial->worker : search->best.worker, request,
                         trial->module ? trial->module : search->best.module);
    Entry *entry = problem ? NULL : run_task(search, &task, &problem);
    /* Such a candidate was not tried, which is not the same as one that does not fail. */
    bool is_fault =
        problem && (problem->http_status >= 500 || g_str_equal(problem->code, CANCELLED_BY_ADMIN));
    if (is_fault && !search_has_stopped(search))
        search->fault = g_steal_pointer(&problem);
    else if (refusal && problem && !is_fault)
        *refusal = g_steal_pointer(&problem);
    return entry;
}

Entry *search_run_original(Search *search, const Request *request, Problem **problem) {
    Entry *entry = search_run(search, &(Trial){.request = request}, problem);
    if (!entry && !*problem)
        *problem = search->fault ? g_steal_pointer(&search->fault)
                                 : problem_new(503, "cancelled", "the job was cancelled");
    return entry;
}

void search_accept(Search *search, const Request *request, Blob *module, Entry *witness) {
    Task borrowed = task_for(search, search->best.worker, (Request *)request, module),
         better = task_copy(&borrowed);
    search_clear(search);
    search->best = better;
    search->witness = witness;
    search->on_progress(search, search->data);
}

bool search_try(Search *search, const Request *request, Blob *module, bool keep) {
    g_autoptr(Entry) entry = search->test->shows(search, &(Trial){.request = request, .module = module});
    if (entry && keep)
        search_accept(search, request, module, entry_ref(entry));
    return entry != NULL;
}

ModuleSize module_size(const Blob *module) {
    ModuleSize size = {.bytes = blob_size(module)};
    if (module_is_bitcode(module))
        return size;
    const char *line = blob_bytes(module), *end = line + size.bytes;
    for (; line && line < end; size.lines++)
        line = text_next_line(line, end, &(size_t){0});
    return size;
}

bool module_is_smaller(const Blob *module, const Blob *other) {
    ModuleSize first = module_size(module), second = module_size(other);
    return first.lines && second.lines && first.lines != second.lines ? first.lines < second.lines
                                                                      : first.bytes < second.bytes;
}
