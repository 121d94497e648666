/* Each try costs a job and may start a worker, so the search halves the versions. An LLVM that stops where
 * the request's did is too like it; one that stops elsewhere is too far from the module's. */
#include "server/compile/other_versions.h"

enum { LONGEST_TRY_MS = 10000, MOST_TRIES = 4 };

typedef enum { TRY_READS, TRY_STOPS_THERE, TRY_STOPS_ELSEWHERE, TRY_IMPOSSIBLE } Try;

typedef struct {
    Toolchains *toolchains;
    const Task *task;
    Diagnostic error;
    int cancel_fd, tries;
    bool has_gap; /* a try was lost, so the answer is not one to keep */
} Inquiry;

static Try try_on(Inquiry *inquiry, const char *name) {
    const Request *asked = inquiry->task->request;
    const Request request = {.emit = EMIT_NONE,
                             .triple = asked->triple,
                             .timeout_ms = MIN(asked->timeout_ms, LONGEST_TRY_MS),
                             .memory_mb = asked->memory_mb};
    const JobOrder order = {.request = &request,
                            .module = inquiry->task->module,
                            .libraries = &(FileSet){0},
                            .cancel_fd = inquiry->cancel_fd};
    g_autoptr(Problem) problem = NULL;
    g_autoptr(Worker) worker = toolchains_acquire(inquiry->toolchains, name, &problem);
    if (!worker)
        return TRY_IMPOSSIBLE;
    inquiry->tries++;
    g_autoptr(Result) result = worker_run(worker, &order, &problem);
    inquiry->has_gap |= problem && problem->http_status >= 500;
    if (!result || status_is_failure(result->status))
        return TRY_IMPOSSIBLE;
    if (result->status == STATUS_OK)
        return TRY_READS;
    const Diagnostic error = result_first_error(result);
    return error.line == inquiry->error.line && error.column == inquiry->error.column ? TRY_STOPS_THERE
                                                                                      : TRY_STOPS_ELSEWHERE;
}

/* `names` has the nearest first, and loses those that are ruled out. A newer LLVM upgrades most of what an
 * older one wrote, so among the newer the search begins with the newest. */
static const char *find_reader(Inquiry *inquiry, GPtrArray *names, bool from_the_end) {
    while (names->len && inquiry->tries < MOST_TRIES && !inquiry->has_gap) {
        guint at = from_the_end ? names->len - 1 : names->len == 2 ? 0 : names->len / 2;
        Try outcome = try_on(inquiry, names->pdata[at]);
        if (outcome == TRY_READS)
            return names->pdata[at];
        guint first = outcome == TRY_STOPS_THERE ? 0 : at,
              end = outcome == TRY_STOPS_ELSEWHERE ? names->len : at + 1;
        g_ptr_array_remove_range(names, first, end - first);
        from_the_end &= outcome == TRY_IMPOSSIBLE;
    }
    return NULL;
}

/* A try reads only the module, which says nothing about a file that is linked to it. */
static bool is_in_linked_file(const Request *request, const Diagnostic *error) {
    const NamedFile *file = error->file ? file_set_find(&request->files, error->file) : NULL;
    return file && request_links_file(request, file);
}

void other_versions_add_hint(Toolchains *toolchains, const Task *task, int cancel_fd, Result *result) {
    Diagnostic error = result_first_error(result);
    if (result->status != STATUS_ERROR || !error.message || error.stage != STAGE_PARSE ||
        is_in_linked_file(task->request, &error))
        return;
    Digest fingerprint = toolchains_fingerprint(toolchains);
    Inquiry inquiry = {.toolchains = toolchains, .task = task, .error = error, .cancel_fd = cancel_fd};
    g_autoptr(GPtrArray) newer = toolchains_beyond(toolchains, worker_name(task->worker), true);
    g_autoptr(GPtrArray) older = toolchains_beyond(toolchains, worker_name(task->worker), false);
    const char *reader = find_reader(&inquiry, newer, true);
    /* An error without a line is in bitcode, of which no older LLVM reads more. */
    if (!reader && error.line)
        reader = find_reader(&inquiry, older, false);
    json_object_set_new(result->details, TOOLCHAINS_OF_HINT,
                        json_string(inquiry.has_gap ? "" : fingerprint.hex));
    if (!reader)
        return;
    const char *own = error.hint;
    g_autofree char *hint = g_strdup_printf("%s%sLLVM %s on this server reads this module: set llvm to %s",
                                            own ? own : "", own ? "; " : "", reader, reader);
    error.hint = hint;
    result_set_first_error(result, &error);
}

bool other_versions_have_changed(const Toolchains *toolchains, const Result *result) {
    const char *then =
        result->status == STATUS_ERROR ? json_get_text(result->details, TOOLCHAINS_OF_HINT) : NULL;
    if (!then)
        return false;
    Digest now = toolchains_fingerprint(toolchains);
    return !g_str_equal(then, now.hex);
}
