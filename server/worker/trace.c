#include "server/worker/trace.h"

#include "passes/ir.h"
#include "server/worker/events.h"
#include "server/worker/trace_writer.h"
#include "support/text.h"

/* Stands among the functions' names for the module's variables, types and declarations. */
#define GLOBALS ""

typedef struct {
    GString *text;
    uint64_t fingerprint;
    unsigned last_sweep;
} Snapshot;

static struct {
    LLVMModuleRef module;
    GHashTable *snapshots; /* by name, since a pass may put a new function in the place of an old one */
    GString *before, *after;
    unsigned sweeps;
    gint64 step_began;
    bool is_full;
} trace;

static void free_snapshot(void *snapshot) {
    g_string_free(((Snapshot *)snapshot)->text, true);
    g_free(snapshot);
}

static Snapshot *snapshot_named(const char *name) {
    Snapshot *snapshot = g_hash_table_lookup(trace.snapshots, name);
    if (!snapshot) {
        snapshot = g_new0(Snapshot, 1);
        snapshot->text = g_string_new(NULL);
        g_hash_table_insert(trace.snapshots, g_strdup(name), snapshot);
    }
    snapshot->last_sweep = trace.sweeps;
    return snapshot;
}

static void update(Snapshot *snapshot, ExtBytes now) {
    GString *text = snapshot->text;
    if (text->len == now.size && memcmp(text->str, now.bytes, now.size) == 0)
        return;
    g_string_append_len(trace.before, text->str, (gssize)text->len);
    g_string_append_len(trace.after, now.bytes, (gssize)now.size);
    g_string_append_len(g_string_truncate(text, 0), now.bytes, (gssize)now.size);
}

static void look_at_function(LLVMValueRef function) {
    g_autofree char *stand_in = *ir_name(function) ? NULL : g_strdup_printf("%p", (void *)function);
    Snapshot *snapshot = snapshot_named(stand_in ? stand_in : ir_name(function));
    /* The code generator's passes do not say whether they changed anything. */
    if (events_stage() == STAGE_CODEGEN) {
        uint64_t fingerprint = ext_trace_fingerprint(function);
        if (!fingerprint || fingerprint == snapshot->fingerprint)
            return;
        snapshot->fingerprint = fingerprint;
    }
    update(snapshot, ext_trace_print_function(function));
}

static void note_deleted_functions(void) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    GHashTableIter entries;
    void *name, *snapshot;
    for (g_hash_table_iter_init(&entries, trace.snapshots);
         g_hash_table_iter_next(&entries, &name, &snapshot);)
        if (((Snapshot *)snapshot)->last_sweep != trace.sweeps)
            g_ptr_array_add(names, name);
    g_ptr_array_sort(names, text_compare_items);
    for (guint i = 0; i < names->len; i++) {
        update(snapshot_named(names->pdata[i]), (ExtBytes){"", 0});
        g_hash_table_remove(trace.snapshots, names->pdata[i]);
    }
}

static void look_at_module(void) {
    trace.sweeps++;
    update(snapshot_named(GLOBALS), ext_trace_print_globals(trace.module));
    FOR_EACH_FUNCTION (function, trace.module)
        if (!LLVMIsDeclaration(function))
            look_at_function(function);
    note_deleted_functions();
}

static void forget_changes(void) {
    g_string_truncate(trace.before, 0);
    g_string_truncate(trace.after, 0);
}

static TraceStep step_until_now(uint32_t flags) {
    gint64 elapsed = g_get_monotonic_time() - trace.step_began;
    return (TraceStep){.flags = flags | (events_stage() == STAGE_CODEGEN ? TRACE_IN_CODEGEN : 0),
                       .microseconds = (uint32_t)MIN(elapsed, G_MAXUINT32)};
}

static void start_clock(void) {
    trace.step_began = g_get_monotonic_time();
}

/* What irmill itself does to the module between stages is no pass's doing. */
static void on_pipeline_start(void) {
    look_at_module();
    forget_changes();
    start_clock();
}

static void on_pass_end(const ExtPassRun *run) {
    if (trace.is_full)
        return;
    TraceStep step = step_until_now(0);
    if (run->may_have_changed && !run->functions)
        look_at_module();
    for (size_t i = 0; run->may_have_changed && run->functions && i < run->function_count; i++)
        look_at_function(run->functions[i]);
    step.flags |= trace.before->len || trace.after->len ? TRACE_CHANGED : 0;
    const ExtBytes texts[TRACE_TEXT_COUNT] = {{run->pass, strlen(run->pass)},
                                              {run->function, strlen(run->function)},
                                              {trace.before->str, trace.before->len},
                                              {trace.after->str, trace.after->len}};
    trace.is_full = !trace_writer_add(step, texts);
    if (trace.is_full)
        events_diagnose(&(ExtDiagnostic){.severity = LLVMDSWarning,
                                         .message = "the trace has reached its limit, and ends here"},
                        "trace fewer functions or passes");
    forget_changes();
    start_clock();
}

void trace_start(LLVMModuleRef module) {
    static const ExtTracer tracer = {on_pipeline_start, start_clock, on_pass_end};
    trace.module = module;
    trace.snapshots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_snapshot);
    trace.before = g_string_new(NULL);
    trace.after = g_string_new(NULL);
    trace_writer_start();
    ext_trace_start(module, &tracer);
    start_clock();
}

void trace_finish(const ExtRunningPass *running) {
    if (!trace.module)
        return;
    trace_writer_flush();
    if (!running || !*running->pass)
        return;
    const Snapshot *snapshot =
        *running->function && !trace.is_full ? g_hash_table_lookup(trace.snapshots, running->function) : NULL;
    const ExtBytes texts[TRACE_TEXT_COUNT] = {
        {running->pass, strlen(running->pass)},
        {running->function, strlen(running->function)},
        {snapshot ? snapshot->text->str : "", snapshot ? snapshot->text->len : 0},
        {"", 0}};
    trace_writer_add_last(step_until_now(TRACE_UNFINISHED), texts);
}

void trace_follow(LLVMModuleRef module) {
    trace.module = module;
}
