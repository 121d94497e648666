#include "server/worker/trace/trace.h"

#include "server/worker/report/events.h"
#include "server/worker/trace/trace_snapshots.h"
#include "server/worker/trace/trace_writer.h"

#include <glib.h>
#include <string.h>

/* Stands for the pass in a step that holds changes which no pass was seen to make. */
#define UNATTRIBUTED "(unattributed)"

static struct {
    bool is_full;
    gint64 step_began;
} trace;

static ExtBytes name_bytes(const char *name) {
    return (ExtBytes){name, strlen(name)};
}

static TraceStep new_step(uint32_t flags, gint64 microseconds) {
    return (TraceStep){.flags = flags | (events_stage() == STAGE_CODEGEN ? TRACE_IN_CODEGEN : 0),
                       .microseconds = (uint32_t)MIN(microseconds, G_MAXUINT32)};
}

static void start_clock(void) {
    trace.step_began = g_get_monotonic_time();
}

static gint64 read_clock(void) {
    return g_get_monotonic_time() - trace.step_began;
}

static bool found_changes(void) {
    return trace_snapshots_before().size || trace_snapshots_after().size;
}

static void add_step(const char *pass, const char *function, gint64 microseconds) {
    const ExtBytes texts[TRACE_TEXT_COUNT] = {name_bytes(events_name_of_pass(pass)), name_bytes(function),
                                              trace_snapshots_before(), trace_snapshots_after()};
    trace.is_full = !trace_writer_add(new_step(found_changes() ? TRACE_CHANGED : 0, microseconds), texts);
    if (trace.is_full)
        events_diagnose(&(ExtDiagnostic){.severity = LLVMDSWarning,
                                         .message = "the trace has reached its limit, and ends here"},
                        "trace fewer functions or passes");
    trace_snapshots_forget_changes();
}

/* What irmill itself does to the module between stages is no pass's doing. */
static void on_pipeline_start(void) {
    if (trace.is_full)
        return;
    trace_snapshots_look_after(&(ExtPassRun){.is_on_module = true, .claims_change = true});
    trace_snapshots_forget_changes();
    start_clock();
}

/* What has changed by now must not be blamed on the pass that comes next. */
static void on_pass_start(const ExtPassRun *run, const char *enclosing_pass) {
    if (trace.is_full)
        return;
    trace_snapshots_look_before(run);
    if (found_changes())
        add_step(enclosing_pass ? enclosing_pass : UNATTRIBUTED, run->function, 0);
    start_clock();
}

static void on_pass_end(const ExtPassRun *run) {
    if (trace.is_full)
        return;
    gint64 microseconds = read_clock();
    trace_snapshots_look_after(run);
    add_step(run->pass, run->function, microseconds);
    start_clock();
}

static const ExtTracer tracer = {on_pipeline_start, on_pass_start, on_pass_end};

/* After a failure the pass that was running becomes a last, unfinished step. */
static void finish(const ExtRunningPass *running) {
    trace_writer_flush();
    if (!running || !*running->pass)
        return;
    const ExtBytes texts[TRACE_TEXT_COUNT] = {
        name_bytes(events_name_of_pass(running->pass)), name_bytes(running->function),
        trace_snapshots_text_of(trace.is_full ? "" : running->function), name_bytes("")};
    trace_writer_add_last(new_step(TRACE_UNFINISHED, read_clock()), texts);
}

void trace_start(LLVMModuleRef module) {
    trace_snapshots_start(module);
    trace_writer_start();
    events_hold_back(finish);
    ext_trace_start(module, &tracer);
    start_clock();
}

void trace_follow(LLVMModuleRef module) {
    trace_snapshots_follow(module);
    ext_trace_start(module, &tracer);
}
