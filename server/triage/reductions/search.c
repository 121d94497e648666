#include "server/triage/reductions/search.h"

#include "support/text.h"

#include <poll.h>

/* A candidate may loop where the original crashed, so it gets a multiple of the original's time. */
enum { TRIAL_TIME_FACTOR = 5, TRIAL_GRACE_MS = 2000 };

void search_clear(Search *search) {
    task_clear(&search->best);
    g_clear_pointer(&search->crash, entry_unref);
    g_clear_pointer(&search->fault, problem_free);
}

bool search_has_stopped(const Search *search) {
    return search->fault || poll(&(struct pollfd){.fd = search->stop_fd, .events = POLLIN}, 1, 0) == 1;
}

void search_enter_phase(Search *search, const char *phase) {
    search->phase = phase;
    search->on_progress(search, search->data);
}

static const char *crash_text(const Entry *entry, const char *member) {
    return json_get_text(json_object_get(entry->result->details, "crash"), member);
}

const char *search_crash_text(const Search *search, const char *member) {
    return crash_text(search->crash, member);
}

static Entry *run_task(Search *search, const Task *task, Problem **problem) {
    Entry *entry = job_run_blocking(search->compiler, task, PRIORITY_BACKGROUND, search->stop_fd, problem);
    search->tests += entry != NULL;
    search->on_progress(search, search->data);
    return entry;
}

static const json_t *first_error(const Entry *entry) {
    const json_t *diagnostics = json_object_get(entry->result->details, "diagnostics");
    for (size_t i = 0; i < json_array_size(diagnostics); i++) {
        const json_t *diagnostic = json_array_get(diagnostics, i);
        if (g_strcmp0(json_get_text(diagnostic, "severity"), "error") == 0)
            return diagnostic;
    }
    return NULL;
}

const char *search_first_error(const Entry *entry) {
    return json_get_text(first_error(entry), "message");
}

static Problem *no_crash(const Entry *entry) {
    const char *error = search_first_error(entry);
    if (error)
        return problem_with_hint(problem_new(422, "no_crash",
                                             "there is no crash to reduce: LLVM %s reports an error: %s",
                                             entry->llvm, error),
                                 g_strdup(json_get_text(first_error(entry), "hint")));
    return problem_with_hint(
        problem_new(422, "no_crash", "there is no crash to reduce: LLVM %s compiles this input", entry->llvm),
        g_strdup("give the LLVM, passes, target and output kind of the job that crashed"));
}

/* Only anonymous owners have limits of their own, and they may not start a worker. The last two variants do.
 */
int search_variant_count(const Search *search) {
    bool is_anonymous = search->best.owner.limits != search->compiler->settings;
    return is_anonymous ? 2 : request_variant_count(search->best.request);
}

/* The best case becomes the first other variant that crashes. The scribbled heap takes more time and memory,
 * so a limit that is met there is no crash of this case. */
static Entry *crash_in_variant(Search *search, int64_t *started, Problem **problem) {
    Request *request = search->best.request;
    const Request original = *request;
    for (int i = 1, count = search_variant_count(search); i < count && !*problem; i++) {
        *request = request_variant(&original, i);
        *started = g_get_monotonic_time();
        g_autoptr(Entry) entry = run_task(search, &search->best, problem);
        if (entry && entry->result->status == STATUS_CRASH)
            return g_steal_pointer(&entry);
    }
    *request = original;
    return NULL;
}

Problem *search_confirm(Search *search) {
    Problem *problem = NULL;
    int64_t started = g_get_monotonic_time();
    g_autoptr(Entry) entry = run_task(search, &search->best, &problem);
    if (!entry)
        return problem;
    if (!status_is_failure(entry->result->status)) {
        g_autoptr(Entry) sound = g_steal_pointer(&entry);
        entry = crash_in_variant(search, &started, &problem);
        if (!entry)
            return problem ? problem : no_crash(sound);
    }
    if (g_strcmp0(crash_text(entry, "stage"), "parse") == 0)
        return problem_with_hint(
            problem_new(
                422, "not_reducible",
                "LLVM %s fails while it parses this input, and llvm-reduce would have to parse it too",
                entry->llvm),
            g_strdup("a reducer of text, such as C-Vise, can shrink it"));
    search->trial_ms =
        (g_get_monotonic_time() - started) / G_TIME_SPAN_MILLISECOND * TRIAL_TIME_FACTOR + TRIAL_GRACE_MS;
    search->crash = g_steal_pointer(&entry);
    return NULL;
}

/* It borrows all that it points to. */
static Task task_for(const Search *search, Worker *worker, Request *request, Blob *module) {
    return (Task){search->best.id,
                  request,
                  module,
                  request->link ? search->best.libraries : (FileSet){0},
                  worker,
                  search->best.owner,
                  search->best.held_files};
}

Entry *search_run(Search *search, const Trial *trial, Problem **refusal) {
    if (search_has_stopped(search))
        return NULL;
    g_autoptr(Request) request = request_copy(trial->request);
    request->timeout_ms = MIN(request->timeout_ms, search->trial_ms);
    g_autoptr(Problem) problem =
        trial->option ? request_set_from_text(request, "llvm_args", trial->option) : NULL;
    Task task = task_for(search, trial->worker ? trial->worker : search->best.worker, request,
                         trial->module ? trial->module : search->best.module);
    Entry *entry = problem ? NULL : run_task(search, &task, &problem);
    if (problem && problem->http_status >= 500 && !search_has_stopped(search))
        search->fault = g_steal_pointer(&problem);
    else if (refusal && problem && problem->http_status == 400)
        *refusal = g_steal_pointer(&problem);
    return entry;
}

bool search_is_same_crash(const Search *search, const Entry *entry) {
    return entry && g_strcmp0(crash_text(entry, "signature"), search_crash_text(search, "signature")) == 0;
}

bool search_try(Search *search, const Request *request, Blob *module, bool keep) {
    g_autoptr(Entry) entry = search_run(search, &(Trial){.request = request, .module = module}, NULL);
    bool same = search_is_same_crash(search, entry);
    if (!same || !keep)
        return same;
    Task borrowed = task_for(search, search->best.worker, (Request *)request, module),
         better = task_copy(&borrowed);
    search_clear(search);
    search->best = better;
    search->crash = g_steal_pointer(&entry);
    search->on_progress(search, search->data);
    return true;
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
