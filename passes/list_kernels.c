/* list-kernels: reports a GPU module's kernels, their launch bounds and what they call. */
#include "passes/call_graph.h"
#include "passes/registry.h"

#define ANNOTATIONS "nvvm.annotations"

enum { DIMENSIONS = 3 };

typedef enum { ONE_NUMBER, RANGE, EXTENT } BoundForm;

/* An extent's annotations have x, y or z after the name given here. */
static const struct {
    const char *member;
    BoundForm form;
    const char *attribute, *annotation;
} bounds[] = {
    {"max_threads", EXTENT, "nvvm.maxntid", "maxntid"},
    {"required_threads", EXTENT, "nvvm.reqntid", "reqntid"},
    {"min_blocks", ONE_NUMBER, "nvvm.minctasm", "minctasm"},
    {"max_registers", ONE_NUMBER, "nvvm.maxnreg", "maxnreg"},
    {"cluster_size", EXTENT, "nvvm.cluster_dim", "cluster_dim_"},
    {"max_cluster_blocks", ONE_NUMBER, "nvvm.maxclusterrank", "maxclusterrank"},
    {"max_cluster_blocks", ONE_NUMBER, NULL, "cluster_max_blocks"},
    {"flat_work_group_size", RANGE, "amdgpu-flat-work-group-size", NULL},
    {"waves_per_eu", RANGE, "amdgpu-waves-per-eu", NULL},
};

/* ---- Metadata ---- */

/* An operand may be NULL. */
static GPtrArray *operands_of(LLVMValueRef node) {
    GPtrArray *operands = g_ptr_array_new();
    g_ptr_array_set_size(operands, (int)LLVMGetMDNodeNumOperands(node));
    LLVMGetMDNodeOperands(node, (LLVMValueRef *)operands->pdata);
    return operands;
}

static json_t *number_of(LLVMValueRef value) {
    enum { MOST_BITS = 64 };
    bool fits = LLVMIsAConstantInt(value) && LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind &&
                LLVMGetIntTypeWidth(LLVMTypeOf(value)) <= MOST_BITS;
    return fits ? json_integer((json_int_t)LLVMConstIntGetZExtValue(value)) : NULL;
}

/* Each node is a global followed by keys and values. */
static void read_annotation(const CallGraph *graph, LLVMValueRef node, GHashTable *annotations) {
    g_autoptr(GPtrArray) operands = operands_of(node);
    CallNode *subject = operands->len ? call_graph_find(graph, operands->pdata[0]) : NULL;
    if (!subject)
        return;
    if (!g_hash_table_contains(annotations, subject))
        g_hash_table_insert(annotations, subject, json_object());
    for (guint i = 1; i + 1 < operands->len; i += 2) {
        unsigned length = 0;
        const char *key = operands->pdata[i] ? LLVMGetMDString(operands->pdata[i], &length) : NULL;
        json_t *number = key ? number_of(operands->pdata[i + 1]) : NULL;
        if (number)
            json_object_setn_new(g_hash_table_lookup(annotations, subject), key, length, number);
    }
}

static void release_json(gpointer value) {
    json_decref(value);
}

/* CallNode -> an object of its annotations. */
static GHashTable *read_annotations(const CallGraph *graph, LLVMModuleRef module) {
    GHashTable *annotations = g_hash_table_new_full(NULL, NULL, NULL, release_json);
    unsigned count = LLVMGetNamedMetadataNumOperands(module, ANNOTATIONS);
    g_autofree LLVMValueRef *nodes = g_new(LLVMValueRef, count);
    LLVMGetNamedMetadataOperands(module, ANNOTATIONS, nodes);
    for (unsigned i = 0; i < count; i++)
        read_annotation(graph, nodes[i], annotations);
    return annotations;
}

static bool annotations_were_upgraded(LLVMModuleRef module) {
    return PARSER_UPGRADES_NVVM_ANNOTATIONS &&
           LLVMGetNamedMetadata(module, ANNOTATIONS, strlen(ANNOTATIONS)) &&
           !LLVMGetNamedMetadataNumOperands(module, ANNOTATIONS);
}

/* NULL for what is no kernel. */
static const char *marking_of(LLVMValueRef function, const json_t *annotations) {
    if (json_integer_value(json_object_get(annotations, "kernel")))
        return ANNOTATIONS;
    switch (LLVMGetFunctionCallConv(function)) {
    case LLVMPTXKernelCallConv:
        return annotations_were_upgraded(LLVMGetGlobalParent(function)) ? ANNOTATIONS : "ptx_kernel";
    case LLVMAMDGPUKERNELCallConv:
        return "amdgpu_kernel";
    case LLVMSPIRKERNELCallConv:
        return "spir_kernel";
    default:
        return NULL;
    }
}

/* ---- Launch bounds: each reader gives an array of numbers, or NULL ---- */

static json_t *numbers_in_attribute(LLVMValueRef function, const char *key) {
    const char *text = key ? ir_string_attribute(function, key) : NULL;
    if (!text || !*text)
        return NULL;
    g_autoptr(json_t) numbers = json_array();
    g_auto(GStrv) items = g_strsplit(text, ",", DIMENSIONS);
    for (char **item = items; *item; item++) {
        guint64 number = 0;
        if (!g_ascii_string_to_unsigned(g_strstrip(*item), 10, 0, G_MAXUINT32, &number, NULL))
            return NULL;
        json_array_append_new(numbers, json_integer((json_int_t)number));
    }
    return g_steal_pointer(&numbers);
}

static json_t *numbers_in_annotations(const json_t *annotations, const char *name, BoundForm form) {
    g_autoptr(json_t) numbers = json_array();
    bool found = false;
    for (int i = 0; name && i < (form == EXTENT ? DIMENSIONS : 1); i++) {
        g_autofree char *key = form == EXTENT ? g_strdup_printf("%s%c", name, 'x' + i) : g_strdup(name);
        json_t *number = json_object_get(annotations, key);
        found |= number != NULL;
        json_array_append_new(numbers, number ? json_incref(number) : json_integer(1));
    }
    return found ? g_steal_pointer(&numbers) : NULL;
}

static json_t *numbers_in_metadata(LLVMValueRef function, const char *name) {
    LLVMContextRef context = ir_context(function);
    unsigned kind = LLVMGetMDKindIDInContext(context, name, (unsigned)strlen(name));
    size_t count = 0;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(function, &count);
    LLVMMetadataRef node = NULL;
    for (unsigned i = 0; i < count; i++)
        if (LLVMValueMetadataEntriesGetKind(entries, i) == kind)
            node = LLVMValueMetadataEntriesGetMetadata(entries, i);
    LLVMDisposeValueMetadataEntries(entries);
    if (!node)
        return NULL;
    g_autoptr(GPtrArray) operands = operands_of(LLVMMetadataAsValue(context, node));
    g_autoptr(json_t) numbers = json_array();
    for (guint i = 0; i < operands->len; i++)
        json_array_append_new(numbers, number_of(operands->pdata[i]));
    return json_array_size(numbers) == DIMENSIONS ? g_steal_pointer(&numbers) : NULL;
}

static json_t *launch_bounds_of(LLVMValueRef function, const json_t *annotations) {
    json_t *report = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++) {
        g_autoptr(json_t) numbers = numbers_in_annotations(annotations, bounds[i].annotation, bounds[i].form);
        if (!numbers)
            numbers = numbers_in_attribute(function, bounds[i].attribute);
        if (!numbers)
            continue;
        while (bounds[i].form == EXTENT && json_array_size(numbers) < DIMENSIONS)
            json_array_append_new(numbers, json_integer(1));
        json_object_set(report, bounds[i].member,
                        bounds[i].form == ONE_NUMBER ? json_array_get(numbers, 0) : numbers);
    }
    json_t *required = numbers_in_metadata(function, "reqd_work_group_size");
    if (required)
        json_object_set_new(report, "required_threads", required);
    return report;
}

/* ---- Calls ---- */

static void append_name(json_t *kernel, const char *member, const CallNode *node) {
    json_array_append_new(json_object_get(kernel, member), json_text(node->name));
}

static void report_calls(json_t *report, CallNode *kernel) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_hash_table_add(seen, kernel);
    g_ptr_array_add(queue, kernel);
    for (guint i = 0; i < queue->len; i++) {
        const CallNode *node = queue->pdata[i];
        if (node != kernel)
            append_name(report, LLVMIsDeclaration(node->function) ? "undefined_callees" : "reaches", node);
        if (node->is_recursive)
            append_name(report, "recursion", node);
        if (node->calls_indirectly)
            append_name(report, "indirect_calls", node);
        for (guint j = 0; j < node->callees->len; j++) {
            CallNode *callee = node->callees->pdata[j];
            json_array_append_new(
                json_object_get(report, "calls"),
                json_pack("{soso}", "caller", json_text(node->name), "callee", json_text(callee->name)));
            if (g_hash_table_add(seen, callee))
                g_ptr_array_add(queue, callee);
        }
    }
}

static bool any_calls_indirectly(const CallGraph *graph, GHashTable *mentioned) {
    for (guint i = 0; i < graph->nodes->len; i++) {
        const CallNode *node = graph->nodes->pdata[i];
        if (node->calls_indirectly && g_hash_table_contains(mentioned, node->function))
            return true;
    }
    return false;
}

/* `mentioned` holds all that the kernels mention. */
static json_t *unreached_functions(const CallGraph *graph, LLVMModuleRef module, GHashTable *mentioned) {
    /* The host can read a function's address from any variable, and hand it to a kernel. */
    if (any_calls_indirectly(graph, mentioned))
        for (LLVMValueRef global = LLVMGetFirstGlobal(module); global; global = LLVMGetNextGlobal(global))
            if (!g_str_has_prefix(ir_name(global), "llvm."))
                call_graph_add_mentioned(mentioned, global);
    json_t *names = json_array();
    for (guint i = 0; i < graph->nodes->len; i++) {
        const CallNode *node = graph->nodes->pdata[i];
        if (!LLVMIsDeclaration(node->function) && !g_hash_table_contains(mentioned, node->function))
            json_array_append_new(names, json_text(node->name));
    }
    return names;
}

static bool run(const PassRun *run, LLVMModuleRef module) {
    g_autoptr(CallGraph) graph = call_graph_new(module);
    g_autoptr(GHashTable) all_annotations = read_annotations(graph, module);
    g_autoptr(GHashTable) mentioned = g_hash_table_new(NULL, NULL);
    json_t *kernels = json_array();
    for (guint i = 0; i < graph->nodes->len; i++) {
        CallNode *node = graph->nodes->pdata[i];
        const json_t *annotations = g_hash_table_lookup(all_annotations, node);
        const char *marking = marking_of(node->function, annotations);
        if (!marking || LLVMIsDeclaration(node->function))
            continue;
        json_t *report =
            json_pack("{so ss so s[] s[] s[] s[] s[]}", "name", json_text(node->name), "marked_by", marking,
                      "launch_bounds", launch_bounds_of(node->function, annotations), "reaches", "recursion",
                      "indirect_calls", "undefined_callees", "calls");
        report_calls(report, node);
        json_array_append_new(kernels, report);
        call_graph_add_mentioned(mentioned, node->function);
    }
    json_object_set_new(run->host->reports, "kernels", kernels);
    json_object_set_new(run->host->reports, "unreached_functions",
                        unreached_functions(graph, module, mentioned));
    return false;
}

const Pass list_kernels_pass = {
    .name = "list-kernels",
    .summary = "Reports each GPU kernel's launch bounds and calls, and the functions that no kernel reaches",
    .run_on_module = run,
};
