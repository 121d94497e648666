#include "server/worker/compile/pass_runs.h"

#include <glib.h>

static PassRunWatcher told;
static int64_t count;
static unsigned depth;

/* The tracer hides the other adaptors, and announces the end of a walk as a nameless pass. */
static bool is_pass(const ExtPassRun *run) {
    return !g_strv_contains((const char *[]){"", "coro-cond", "CoroConditionalWrapper", NULL}, run->pass);
}

static void on_pipeline_start(void) {}

static void on_pass_start(const ExtPassRun *run, const char *enclosing_pass G_GNUC_UNUSED) {
    if (!is_pass(run) || depth++)
        return;
    count++;
    if (told.on_start)
        told.on_start(count, run);
}

static void on_pass_end(const ExtPassRun *run) {
    if (is_pass(run) && !--depth && told.on_end)
        told.on_end(count, run);
}

void pass_runs_watch(LLVMModuleRef module, const PassRunWatcher *watcher) {
    static const ExtTracer tracer = {on_pipeline_start, on_pass_start, on_pass_end};
    told = *watcher;
    ext_trace_start(module, &tracer);
}

int64_t pass_runs_count(void) {
    return count;
}
