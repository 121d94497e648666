#include "passes/call_graph.h"

static void free_node(gpointer data) {
    CallNode *node = data;
    g_free(node->name);
    g_ptr_array_unref(node->callees);
    g_ptr_array_unref(node->callers);
    g_free(node);
}

void call_graph_free(CallGraph *graph) {
    g_ptr_array_unref(graph->nodes);
    g_hash_table_unref(graph->by_function);
    g_free(graph);
}

static bool is_pointer_cast(LLVMValueRef value) {
    return LLVMIsABitCastInst(value) || LLVMIsAAddrSpaceCastInst(value) ||
           (LLVMIsAConstantExpr(value) &&
            (LLVMGetConstOpcode(value) == LLVMBitCast || LLVMGetConstOpcode(value) == LLVMAddrSpaceCast));
}

CallNode *call_graph_find(const CallGraph *graph, LLVMValueRef value) {
    /* In unreachable code a cast may be its own operand, so a second cursor follows at half the pace. */
    LLVMValueRef behind = value;
    for (bool both = false; LLVMIsAGlobalAlias(value) || is_pointer_cast(value); both = !both) {
        value = LLVMGetOperand(value, 0);
        behind = both ? LLVMGetOperand(behind, 0) : behind;
        if (value == behind)
            return NULL;
    }
    return g_hash_table_lookup(graph->by_function, value);
}

bool call_is_indirect(const CallGraph *graph, LLVMValueRef call) {
    LLVMValueRef called = LLVMGetCalledValue(call);
    return !LLVMIsAInlineAsm(called) && !call_graph_find(graph, called);
}

/* LLVM numbers unnamed functions after all other unnamed globals. */
static unsigned first_function_number(LLVMModuleRef module) {
    unsigned count = 0;
    for (LLVMValueRef value = LLVMGetFirstGlobal(module); value; value = LLVMGetNextGlobal(value))
        count += !*ir_name(value);
    for (LLVMValueRef value = LLVMGetFirstGlobalAlias(module); value; value = LLVMGetNextGlobalAlias(value))
        count += !*ir_name(value);
    for (LLVMValueRef value = LLVMGetFirstGlobalIFunc(module); value; value = LLVMGetNextGlobalIFunc(value))
        count += !*ir_name(value);
    return count;
}

char *call_graph_name_of(LLVMValueRef function) {
    if (*ir_name(function))
        return g_strdup(ir_name(function));
    unsigned number = first_function_number(LLVMGetGlobalParent(function));
    while ((function = LLVMGetPreviousFunction(function)))
        number += !*ir_name(function);
    return g_strdup_printf("@%u", number);
}

static void add_nodes(CallGraph *graph, LLVMModuleRef module) {
    unsigned number = first_function_number(module);
    FOR_EACH_FUNCTION (function, module) {
        const char *name = ir_name(function);
        name += *name == '\1'; /* the mark that turns off the platform's mangling */
        CallNode *node = g_new(CallNode, 1);
        *node = (CallNode){.function = function,
                           .name = *name ? g_strdup(name) : g_strdup_printf("@%u", number++),
                           .callees = g_ptr_array_new(),
                           .callers = g_ptr_array_new(),
                           .index = graph->nodes->len};
        g_ptr_array_add(graph->nodes, node);
        g_hash_table_insert(graph->by_function, function, node);
    }
}

static void add_call(const CallGraph *graph, CallNode *caller, LLVMValueRef call) {
    caller->calls_indirectly |= call_is_indirect(graph, call);
    CallNode *callee = call_graph_find(graph, LLVMGetCalledValue(call));
    if (!callee || g_str_has_prefix(ir_name(callee->function), "llvm."))
        return;
    /* One caller is scanned at a time, so a repeated edge is the callee's latest. */
    if (callee->callers->len && callee->callers->pdata[callee->callers->len - 1] == caller)
        return;
    g_ptr_array_add(callee->callers, caller);
    g_ptr_array_add(caller->callees, callee);
}

static GPtrArray *post_order(const CallGraph *graph) {
    GPtrArray *order = g_ptr_array_new();
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_autofree guint *visits = g_new0(guint, graph->nodes->len);
    for (guint root = 0; root < graph->nodes->len; root++) {
        if (!visits[root])
            g_ptr_array_add(path, graph->nodes->pdata[root]);
        while (path->len) {
            const CallNode *node = path->pdata[path->len - 1];
            guint edge = visits[node->index]++;
            CallNode *callee = edge < node->callees->len ? node->callees->pdata[edge] : NULL;
            if (!callee)
                g_ptr_array_add(order, g_ptr_array_remove_index(path, path->len - 1));
            else if (!visits[callee->index])
                g_ptr_array_add(path, callee);
        }
    }
    return order;
}

/* Kosaraju's components: a function is recursive if it has a caller in its own. */
static void mark_recursion(const CallGraph *graph) {
    g_autoptr(GPtrArray) order = post_order(graph);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_autofree guint *components = g_new0(guint, graph->nodes->len);
    for (guint component = order->len; component > 0; component--) {
        CallNode *root = order->pdata[component - 1];
        if (components[root->index])
            continue;
        components[root->index] = component;
        g_ptr_array_add(pending, root);
        while (pending->len) {
            CallNode *node = g_ptr_array_remove_index(pending, pending->len - 1);
            for (guint i = 0; i < node->callers->len; i++) {
                CallNode *caller = node->callers->pdata[i];
                if (!components[caller->index]) {
                    components[caller->index] = component;
                    g_ptr_array_add(pending, caller);
                }
                node->is_recursive |= components[caller->index] == component;
            }
        }
    }
}

CallGraph *call_graph_new(LLVMModuleRef module) {
    CallGraph *graph = g_new(CallGraph, 1);
    *graph = (CallGraph){g_ptr_array_new_with_free_func(free_node), g_hash_table_new(NULL, NULL)};
    add_nodes(graph, module);
    for (guint i = 0; i < graph->nodes->len; i++) {
        CallNode *caller = graph->nodes->pdata[i];
        FOR_EACH_BLOCK (block, caller->function)
            FOR_EACH_INSTRUCTION (instruction, block)
                if (ir_is_call(instruction))
                    add_call(graph, caller, instruction);
    }
    mark_recursion(graph);
    return graph;
}

static void add_constant_operands(GHashTable *seen, GPtrArray *pending, LLVMValueRef user) {
    for (int i = 0, count = LLVMGetNumOperands(user); i < count; i++) {
        LLVMValueRef operand = LLVMGetOperand(user, (unsigned)i);
        if (LLVMIsAConstant(operand) && g_hash_table_add(seen, operand))
            g_ptr_array_add(pending, operand);
    }
}

void call_graph_add_mentioned(GHashTable *seen, LLVMValueRef root) {
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    if (g_hash_table_add(seen, root))
        g_ptr_array_add(pending, root);
    while (pending->len) {
        LLVMValueRef value = g_ptr_array_remove_index(pending, pending->len - 1);
        add_constant_operands(seen, pending, value);
        if (LLVMIsAFunction(value))
            FOR_EACH_BLOCK (block, value)
                FOR_EACH_INSTRUCTION (instruction, block)
                    add_constant_operands(seen, pending, instruction);
    }
}
