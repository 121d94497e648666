#include "server/worker/trace/trace_snapshots.h"

#include "passes/ir.h"

/* Snapshots go by name, since a pass may put a new function in the place of an old one. They are never
 * freed: that of something deleted has no text. */
typedef struct {
    char *name;          /* empty if it has none */
    LLVMValueRef global; /* only for comparing, as it may have been deleted */
    GString *text;
    uint64_t fingerprint;
    GPtrArray *mentioned; /* the snapshots of what a function's text names */
    unsigned last_look;
    bool has_body;
} Snapshot;

static struct {
    LLVMModuleRef module;
    GHashTable *named, *unnamed;
    GPtrArray *all;     /* in the order in which they were first seen */
    GPtrArray *waiting; /* globals that the current look has yet to reach */
    Snapshot *heading;
    GString *before, *after;
    unsigned looks, last_sweep;
} snapshots;

static ExtBytes bytes_of(const GString *text) {
    return (ExtBytes){text->str, text->len};
}

static Snapshot *new_snapshot(const char *name) {
    Snapshot *snapshot = g_new(Snapshot, 1);
    *snapshot =
        (Snapshot){.name = g_strdup(name), .text = g_string_new(NULL), .mentioned = g_ptr_array_new()};
    return snapshot;
}

static Snapshot *snapshot_of(LLVMValueRef global) {
    const char *name = ir_name(global);
    GHashTable *table = *name ? snapshots.named : snapshots.unnamed;
    Snapshot *snapshot = g_hash_table_lookup(table, *name ? (const void *)name : global);
    if (!snapshot) {
        snapshot = new_snapshot(name);
        g_hash_table_insert(table, *name ? (void *)snapshot->name : global, snapshot);
        g_ptr_array_add(snapshots.all, snapshot);
    }
    return snapshot;
}

static bool update(Snapshot *snapshot, ExtBytes now) {
    GString *text = snapshot->text;
    if (text->len == now.size && memcmp(text->str, now.bytes, now.size) == 0)
        return false;
    g_string_append_len(snapshots.before, text->str, (gssize)text->len);
    g_string_append_len(snapshots.after, now.bytes, (gssize)now.size);
    g_string_append_len(g_string_truncate(text, 0), now.bytes, (gssize)now.size);
    return true;
}

static void note_deletion(Snapshot *snapshot) {
    update(snapshot, (ExtBytes){"", 0});
    snapshot->global = NULL;
    snapshot->fingerprint = 0;
}

static bool has_body(LLVMValueRef global) {
    return LLVMIsAFunction(global) && !LLVMIsDeclaration(global);
}

/* The passes over the call graph empty a function at once, and leave its removal to the end of their walk. */
static bool is_husk(LLVMValueRef global) {
    LLVMLinkage linkage = LLVMGetLinkage(global);
    return LLVMIsAFunction(global) && LLVMIsDeclaration(global) && !LLVMGetFirstUse(global) &&
           (!*ir_name(global) || (linkage != LLVMExternalLinkage && linkage != LLVMExternalWeakLinkage));
}

/* A pass may align a variable that its function names, or add or delete a callee. It leaves the bodies of
 * other functions alone, which is what keeps a step's cost down. */
static void consider_neighbour(LLVMValueRef global, const Snapshot *snapshot) {
    if (!has_body(global) || !snapshot->has_body || snapshot->global != global)
        g_ptr_array_add(snapshots.waiting, global);
}

static void note_mention(void *function, LLVMValueRef global) {
    Snapshot *snapshot = snapshot_of(global);
    g_ptr_array_add(((Snapshot *)function)->mentioned, snapshot);
    consider_neighbour(global, snapshot);
}

static void consider_mentioned(LLVMValueRef function, Snapshot *snapshot) {
    for (guint i = 0; i < snapshot->mentioned->len; i++) {
        Snapshot *earlier = snapshot->mentioned->pdata[i];
        LLVMValueRef global = ext_trace_find_global(snapshots.module, earlier->name);
        if (global)
            consider_neighbour(global, earlier);
        else if (*earlier->name)
            note_deletion(earlier);
    }
    g_ptr_array_set_size(snapshot->mentioned, 0);
    ext_trace_each_mention(function, note_mention, snapshot);
}

static void consider_callers(LLVMValueRef function) {
    FOR_EACH_USE (use, function)
        if (LLVMIsAInstruction(LLVMGetUser(use)))
            g_ptr_array_add(snapshots.waiting, ir_function_of(LLVMGetUser(use)));
}

/* A pass's word that it changed something is enough to print again. Its word that it did not is not taken. */
static void look_at(LLVMValueRef global, bool claims_change) {
    Snapshot *snapshot = snapshot_of(global);
    if (snapshot->last_look == snapshots.looks)
        return;
    snapshot->last_look = snapshots.looks;
    if (is_husk(global)) {
        note_deletion(snapshot);
        return;
    }
    uint64_t fingerprint = ext_trace_fingerprint(global);
    if (!fingerprint || (fingerprint == snapshot->fingerprint && !claims_change))
        return;
    if (snapshot->global && snapshot->global != global)
        consider_callers(global);
    snapshot->global = global;
    snapshot->fingerprint = fingerprint;
    snapshot->has_body = has_body(global);
    if (update(snapshot, ext_trace_print_global(global)) && snapshot->has_body)
        consider_mentioned(global, snapshot);
}

static void look_at_waiting(void) {
    for (guint i = 0; i < snapshots.waiting->len; i++)
        look_at(snapshots.waiting->pdata[i], false);
    g_ptr_array_set_size(snapshots.waiting, 0);
}

/* What a pass adds goes at the end of the module, and its function need not name it. */
static void consider_additions(LLVMValueRef last, LLVMValueRef (*previous)(LLVMValueRef)) {
    for (; last && !snapshot_of(last)->last_look; last = previous(last))
        g_ptr_array_add(snapshots.waiting, last);
}

static void look_at_functions(const ExtPassRun *run) {
    for (size_t i = 0; i < run->function_count; i++)
        look_at(run->functions[i], run->claims_change);
    consider_additions(LLVMGetLastGlobal(snapshots.module), LLVMGetPreviousGlobal);
    consider_additions(LLVMGetLastFunction(snapshots.module), LLVMGetPreviousFunction);
    look_at_waiting();
}

static void look_at_module(bool claims_change) {
    LLVMModuleRef module = snapshots.module;
    snapshots.last_sweep = snapshots.looks;
    ext_trace_number_module(module);
    update(snapshots.heading, ext_trace_print_heading(module));
    for (LLVMValueRef variable = LLVMGetFirstGlobal(module); variable; variable = LLVMGetNextGlobal(variable))
        look_at(variable, claims_change);
    for (LLVMValueRef alias = LLVMGetFirstGlobalAlias(module); alias; alias = LLVMGetNextGlobalAlias(alias))
        look_at(alias, claims_change);
    for (LLVMValueRef ifunc = LLVMGetFirstGlobalIFunc(module); ifunc; ifunc = LLVMGetNextGlobalIFunc(ifunc))
        look_at(ifunc, claims_change);
    FOR_EACH_FUNCTION (function, module)
        look_at(function, claims_change);
    g_ptr_array_set_size(snapshots.waiting, 0);
    for (guint i = 0; i < snapshots.all->len; i++)
        if (((Snapshot *)snapshots.all->pdata[i])->last_look != snapshots.looks)
            note_deletion(snapshots.all->pdata[i]);
}

void trace_snapshots_look_after(const ExtPassRun *run) {
    snapshots.looks++;
    if (run->is_on_module)
        look_at_module(run->claims_change);
    else
        look_at_functions(run);
}

void trace_snapshots_look_before(const ExtPassRun *run) {
    bool is_stale = run->is_on_module && snapshots.last_sweep != snapshots.looks;
    for (size_t i = 0; i < run->function_count; i++)
        is_stale |= snapshot_of(run->functions[i])->last_look != snapshots.looks;
    if (is_stale)
        trace_snapshots_look_after(run);
    /* The pass now runs, so a pass that it starts in its turn must look again. */
    snapshots.looks++;
}

void trace_snapshots_start(LLVMModuleRef module) {
    snapshots.module = module;
    snapshots.named = g_hash_table_new(g_str_hash, g_str_equal);
    snapshots.unnamed = g_hash_table_new(NULL, NULL);
    snapshots.all = g_ptr_array_new();
    snapshots.waiting = g_ptr_array_new();
    snapshots.heading = new_snapshot("");
    snapshots.before = g_string_new(NULL);
    snapshots.after = g_string_new(NULL);
}

void trace_snapshots_follow(LLVMModuleRef module) {
    snapshots.module = module;
}

ExtBytes trace_snapshots_before(void) {
    return bytes_of(snapshots.before);
}

ExtBytes trace_snapshots_after(void) {
    return bytes_of(snapshots.after);
}

void trace_snapshots_forget_changes(void) {
    g_string_truncate(snapshots.before, 0);
    g_string_truncate(snapshots.after, 0);
}

ExtBytes trace_snapshots_text_of(const char *name) {
    const Snapshot *snapshot = g_hash_table_lookup(snapshots.named, name);
    return snapshot ? bytes_of(snapshot->text) : (ExtBytes){"", 0};
}
