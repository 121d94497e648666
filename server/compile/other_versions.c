#include "server/compile/other_versions.h"

enum { LONGEST_TRY_MS = 10000 };

static bool reads(Worker *worker, const Task *task, int cancel_fd) {
    const Request request = {.emit = EMIT_NONE,
                             .triple = task->request->triple,
                             .timeout_ms = MIN(task->request->timeout_ms, LONGEST_TRY_MS),
                             .memory_mb = task->request->memory_mb};
    const JobOrder order = {
        .request = &request, .module = task->module, .libraries = &(FileSet){0}, .cancel_fd = cancel_fd};
    g_autoptr(Problem) problem = NULL;
    g_autoptr(Result) result = worker_run(worker, &order, &problem);
    return result && result->status == STATUS_OK;
}

void other_versions_add_hint(Toolchains *toolchains, const Task *task, int cancel_fd, Result *result) {
    Diagnostic error = result_first_error(result);
    if (result->status != STATUS_ERROR || error.stage != STAGE_PARSE)
        return;
    for (const char *const *name = toolchains_names(toolchains); *name; name++) {
        g_autoptr(Problem) problem = NULL;
        g_autoptr(Worker) worker = toolchains_acquire(toolchains, *name, &problem);
        if (!worker || strcmp(worker_llvm_version(worker), worker_llvm_version(task->worker)) == 0 ||
            !reads(worker, task, cancel_fd))
            continue;
        const char *own = error.hint;
        g_autofree char *hint =
            g_strdup_printf("%s%sLLVM %s on this server reads this module: set llvm to %s", own ? own : "",
                            own ? "; " : "", *name, *name);
        error.hint = hint;
        result_set_first_error(result, &error);
        return;
    }
}
