#include "server/triage/bundles/stand_in.h"

#include "server/compile/plans.h"
#include "server/triage/bundles/stock_command.h"

/* A job's limit counts its stack and its input, which a script's does not. */
enum { JOB_STACK_MB = 8 };

Result *runner_run(Runner *runner, const Request *request, Blob *module) {
    if (runner->problem)
        return NULL;
    const Compiler *compiler = runner->compiler;
    Task task = {.request = request_copy(request),
                 .module = blob_ref(module),
                 .worker = worker_ref(runner->worker),
                 .owner = *runner->owner};
    task.request->timeout_ms = MIN(request->timeout_ms, task.owner.limits->max_timeout_ms);
    task.request->memory_mb = MIN(request->memory_mb, task.owner.limits->max_memory_mb);
    runner->problem = libraries_select(compiler->libraries, request, &task.libraries);
    g_autoptr(Entry) entry = runner->problem
                                 ? NULL
                                 : plan_run_blocking(compiler, &task, plan_for(request), PRIORITY_ORDINARY,
                                                     runner->cancel_fd, &runner->problem);
    task_clear(&task);
    return entry ? result_ref(entry->result) : NULL;
}

static int64_t margin_mb(const Blob *module) {
    return TOOL_DATA_MB + JOB_STACK_MB + (int64_t)(blob_size(module) >> 20);
}

void stand_in_fit_limits(const Owner *owner, Reproducer *reproducer) {
    Request *request = reproducer->request;
    int64_t most_mb = MAX(owner->limits->max_memory_mb - margin_mb(reproducer->module), 1);
    request->timeout_ms = MIN(request->timeout_ms, owner->limits->max_timeout_ms);
    request->memory_mb = MIN(request->memory_mb, most_mb);
}

static Result *run_tool(Runner *runner, const Reproducer *reproducer, Tool tool, Blob *module, Way way) {
    g_autoptr(Request) request = stock_request(reproducer, tool);
    request->memory_mb += margin_mb(module);
    request->drop_in &= way != WAY_AS_REQUEST;
    request->fresh_worker = way == WAY_NEW_WORKER;
    request->heap = way == WAY_SCRIBBLED ? HEAP_SCRIBBLED : HEAP_SYSTEM;
    return runner_run(runner, request, module);
}

Result *stand_in_run(Runner *runner, const Reproducer *reproducer, Way way) {
    const StockTools tools = reproducer_tools(reproducer);
    g_autoptr(Result) first =
        run_tool(runner, reproducer, reproducer_first_tool(reproducer), reproducer->module, way);
    bool goes_on = first && first->output && tools.runs_opt && tools.runs_llc;
    return goes_on ? run_tool(runner, reproducer, TOOL_LLC, first->output, way) : g_steal_pointer(&first);
}
