/* Which function of a module calls which. The graph owns its nodes, and does not follow later changes.
 *
 * A call through an alias or a cast is direct. Intrinsics and inline assembly are not callees. */
#pragma once

#include "passes/ir.h"

typedef struct {
    LLVMValueRef function;
    char *name;                   /* "@N", as LLVM prints it, for an unnamed function */
    GPtrArray *callees, *callers; /* of CallNode, each once */
    bool calls_indirectly;
    bool is_recursive; /* it lies on a cycle of direct calls */
    guint index;       /* in CallGraph.nodes */
} CallNode;

typedef struct {
    GPtrArray *nodes; /* definitions and declarations, in the module's order */
    GHashTable *by_function;
} CallGraph;

CallGraph *call_graph_new(LLVMModuleRef module);
void call_graph_free(CallGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallGraph, call_graph_free)

/* The function that `value` stands for behind aliases and casts, or NULL. */
CallNode *call_graph_find(const CallGraph *graph, LLVMValueRef value);

bool call_is_indirect(const CallGraph *graph, LLVMValueRef call);

/* Adds `root` to the set `seen`, with every constant that can be had from it by way of functions' bodies,
 * initialisers and aliases. What is in the set already is not entered again. */
void call_graph_add_mentioned(GHashTable *seen, LLVMValueRef root);

/* For g_free. One without a name goes by its number, such as @0. */
char *call_graph_name_of(LLVMValueRef function);
