#include "passes/effects.h"

static const struct {
    const char *attribute;
    Effect broken_from;
} promises[] = {
    {"memory", EFFECT_WRITES_GLOBAL},
    {"readnone", EFFECT_WRITES_GLOBAL},
    {"readonly", EFFECT_WRITES_GLOBAL},
    {"writeonly", EFFECT_WRITES_GLOBAL},
    {"argmemonly", EFFECT_WRITES_GLOBAL},
    {"inaccessiblememonly", EFFECT_WRITES_GLOBAL},
    {"inaccessiblemem_or_argmemonly", EFFECT_WRITES_GLOBAL},
    {"speculatable", EFFECT_WRITES_GLOBAL},
    {"nosync", EFFECT_CALLS_ANYTHING},
    {"nofree", EFFECT_CALLS_ANYTHING},
    {"nocallback", EFFECT_CALLS_ANYTHING},
};

static void withdraw_promises(LLVMValueRef function_or_call, Effect effect) {
    for (size_t i = 0; i < G_N_ELEMENTS(promises); i++) {
        unsigned kind = ir_attribute_kind(promises[i].attribute);
        if (!kind || effect < promises[i].broken_from)
            continue;
        if (LLVMIsAFunction(function_or_call))
            LLVMRemoveEnumAttributeAtIndex(function_or_call, LLVMAttributeFunctionIndex, kind);
        else
            LLVMRemoveCallSiteEnumAttribute(function_or_call, LLVMAttributeFunctionIndex, kind);
    }
}

/* Such as "amdgpu-no-workitem-id-x", with which a callee would find rubbish in that register. */
static void withdraw_unused_gpu_inputs(LLVMValueRef function) {
    unsigned count = LLVMGetAttributeCountAtIndex(function, LLVMAttributeFunctionIndex);
    g_autofree LLVMAttributeRef *attributes = g_new(LLVMAttributeRef, count);
    LLVMGetAttributesAtIndex(function, LLVMAttributeFunctionIndex, attributes);
    for (unsigned i = 0; i < count; i++) {
        unsigned length = 0;
        const char *key =
            LLVMIsStringAttribute(attributes[i]) ? LLVMGetStringAttributeKind(attributes[i], &length) : "";
        if (length && (g_str_has_prefix(key, "amdgpu-no-") || g_str_equal(key, "amdgpu-agpr-alloc")))
            LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, length);
    }
}

static void withdraw_from_calls(const CallGraph *graph, LLVMValueRef function, GHashTable *affected,
                                Effect effect) {
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (call, block)
            if (ir_is_call(call) &&
                (call_is_indirect(graph, call) ||
                 g_hash_table_contains(affected, call_graph_find(graph, LLVMGetCalledValue(call)))))
                withdraw_promises(call, effect);
}

static void add_once(GHashTable *set, GPtrArray *list, CallNode *node) {
    if (g_hash_table_add(set, node))
        g_ptr_array_add(list, node);
}

void effects_admit(const CallGraph *graph, const GPtrArray *changed, Effect effect) {
    g_autoptr(GHashTable) affected = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    for (guint i = 0; i < changed->len; i++)
        add_once(affected, list, changed->pdata[i]);
    for (guint i = 0; i < graph->nodes->len; i++)
        if (((CallNode *)graph->nodes->pdata[i])->calls_indirectly)
            add_once(affected, list, graph->nodes->pdata[i]);
    for (guint i = 0; i < list->len; i++) {
        const CallNode *node = list->pdata[i];
        for (guint j = 0; j < node->callers->len; j++)
            add_once(affected, list, node->callers->pdata[j]);
    }
    for (guint i = 0; i < list->len; i++) {
        const CallNode *node = list->pdata[i];
        withdraw_promises(node->function, effect);
        withdraw_from_calls(graph, node->function, affected, effect);
        if (effect == EFFECT_CALLS_ANYTHING)
            withdraw_unused_gpu_inputs(node->function);
    }
}
