#include "server/worker/split/placement.h"

#include "passes/kernels.h"

#include <llvm-c/Target.h>

/* Weights are in instructions. Copying less than SMALL slows Duktape down, and more buckets repeat more work.
 * The number of buckets is fixed, since a change of it would move every function. */
enum { CALL_WEIGHT = 4, SMALL = 70, MOST_FOR_ONE_CALLER = 500, HEAVY = 1000, BUCKETS = 16, DATA_BUCKETS = 4 };
enum { LARGEST_COPIED_BYTES = 4096, LONGEST_LABEL = 60 };

typedef struct {
    const Graph *graph;
    bool optimises, is_gpu;
    unsigned entered, weighed; /* stamps */
} Placement;

static bool is_inlined(const Node *node) {
    return node->is_function && (node->role == ROLE_COPIED || node->role == ROLE_SHARED);
}

static Role role_of_variable(const Placement *placement, const Node *node) {
    LLVMValueRef value = node->value;
    if (placement->is_gpu && LLVMGetPointerAddressSpace(LLVMTypeOf(value)) == GPU_SHARED_SPACE)
        return ROLE_COPIED; /* each kernel has its own */
    if (node->is_copied_string)
        return ROLE_COPIED;
    bool is_fixed = placement->optimises && !LLVMIsExternallyInitialized(value) &&
                    !ext_global_is_interposable(value) && !node->is_bound && !node->is_in_order;
    bool is_only_read =
        is_fixed && node_is_local(node) && !node->used_list && ext_variable_is_only_read(value);
    /* Only the whole module shows that nothing writes to it. */
    if (is_only_read)
        LLVMSetGlobalConstant(value, true);
    bool is_small = LLVMABISizeOfType(LLVMGetModuleDataLayout(placement->graph->module),
                                      LLVMGlobalGetValueType(value)) <= LARGEST_COPIED_BYTES;
    if (node->linkage == LLVMAvailableExternallyLinkage)
        return is_fixed && is_small ? ROLE_COPIED : ROLE_DECLARED;
    if (!is_fixed || !is_small || !LLVMIsGlobalConstant(value))
        return ROLE_OWNED;
    return is_only_read ? ROLE_COPIED : ROLE_SHARED;
}

/* `is_recursive`: its weight is not the whole truth, since a function that it calls leads back to it. */
static Role role_of_function(const Placement *placement, const Node *node, bool is_recursive) {
    bool needs_no_owner =
        node_is_discardable(node) && !node->has_address_taken && !node->is_bound && !node->is_in_order;
    if (placement->is_gpu)
        return function_is_kernel(node->value) ? ROLE_OWNED
               : needs_no_owner && node->users ? ROLE_COPIED
                                               : ROLE_CLONED;
    bool is_external = node->linkage == LLVMAvailableExternallyLinkage;
    bool may_inline = placement->optimises && !is_recursive && !ir_has_attribute(node->value, "noinline");
    /* The inliner takes a static function of any size into its only caller. */
    bool has_one_caller =
        node_is_local(node) && needs_no_owner && node->calls == 1 && node->weight <= MOST_FOR_ONE_CALLER;
    bool is_wanted = ir_has_attribute(node->value, "alwaysinline") ||
                     (may_inline && (node->weight <= SMALL || has_one_caller));
    if (is_external)
        return is_wanted ? ROLE_COPIED : ROLE_DECLARED;
    if (!is_wanted || node->note || ext_global_is_interposable(node->value))
        return ROLE_OWNED;
    return needs_no_owner && node->users ? ROLE_COPIED : ROLE_SHARED;
}

typedef struct {
    Node *node;
    guint next_edge;
    bool is_recursive;
} Visit;

static void finish(const Placement *placement, const Visit *visit) {
    Node *node = visit->node;
    guint64 weight = node->size;
    FOR_EACH_EDGE (edge, node)
        weight += (guint64)edge->calls * (is_inlined(edge->to)                        ? edge->to->weight
                                          : g_str_has_prefix(edge->to->name, "llvm.") ? 0
                                                                                      : CALL_WEIGHT);
    node->weight = (unsigned)MIN(weight, G_MAXINT);
    node->role = role_of_function(placement, node, visit->is_recursive);
    node->stamp = placement->weighed;
}

/* Callees first, as the inliner goes. The stack is ours, since a chain of calls may be of any length. */
static void weigh_from(const Placement *placement, Node *first) {
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(Visit));
    g_autoptr(GHashTable) depths = g_hash_table_new(NULL, NULL);
    for (Node *next = first; next || stack->len;) {
        if (next) {
            next->stamp = placement->entered;
            g_hash_table_insert(depths, next, GUINT_TO_POINTER(stack->len));
            g_array_append_vals(stack, &(Visit){.node = g_steal_pointer(&next)}, 1);
        }
        Visit *visit = &g_array_index(stack, Visit, stack->len - 1);
        if (visit->next_edge == visit->node->edges->len) {
            finish(placement, visit);
            g_array_set_size(stack, stack->len - 1);
            continue;
        }
        const Edge *edge = &g_array_index(visit->node->edges, Edge, visit->next_edge++);
        if (!edge->calls || !edge->to->is_function || !edge->to->is_defined ||
            edge->to->stamp == placement->weighed)
            continue;
        if (edge->to->stamp == placement->entered)
            g_array_index(stack, Visit, GPOINTER_TO_UINT(g_hash_table_lookup(depths, edge->to)))
                .is_recursive = true;
        else
            next = edge->to;
    }
}

/* Sets `note` on the functions that no other part may even look at: those with labels whose address is taken,
 * and those whose comdat has a local member, which nothing outside it may name. */
static void pin_functions(const Graph *graph) {
    FOR_EACH_NODE (node, graph->live)
        node->note = false;
    FOR_EACH_NODE (node, graph->live)
        if (node->is_bound &&
            (node_is_local(node) || (node->is_function && ext_function_has_label_taken(node->value))))
            node_leader(node)->note = true;
    FOR_EACH_NODE (node, graph->live)
        node->note = node_leader(node)->note;
}

static const char *part_named_for(const char *kind, const char *name) {
    g_autofree char *label = g_strndup(name, LONGEST_LABEL);
    g_strcanon(label, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.", '_');
    return g_str_equal(label, name) ? g_strdup_printf("%s-%s", kind, label)
                                    : g_strdup_printf("%s-%s-%08x", kind, label, g_str_hash(name));
}

/* The low bits of that hash follow the last letters too closely. */
static const char *bucket_for(const char *kind, const char *name, unsigned count) {
    return g_strdup_printf("%s-%02u", kind,
                           (unsigned)((guint64)(g_str_hash(name) * 2654435761U) * count >> 32));
}

/* Whether it goes wherever its first user does. A debugger then finds a function's static variables, and
 * shared memory has a kernel beside it. */
static bool follows_user(const Placement *placement, const Node *node) {
    if (node->is_bound || node->is_in_order || !node->first_user)
        return false;
    if (placement->is_gpu)
        return node->is_function && (node->users == 1 || node->role == ROLE_COPIED || node->note);
    return node->users == 1 && (node->role == ROLE_COPIED || (node->is_variable && node_is_local(node)));
}

static const char *home_of(const Placement *placement, Node *node) {
    enum { LONGEST_CHAIN = 64 };
    for (int steps = 0; steps < LONGEST_CHAIN && follows_user(placement, node); steps++)
        node = node->first_user;
    if (node_leader(node)->home)
        return node_leader(node)->home;
    if (placement->is_gpu && node->is_function && function_is_kernel(node->value))
        return part_named_for("kernel", node->name);
    if (!node->is_function)
        return bucket_for("data", node->name, DATA_BUCKETS);
    return node->weight >= HEAVY ? part_named_for("function", node->name)
                                 : bucket_for("functions", node->name, BUCKETS);
}

/* Sets `note` on the functions that use shared memory, themselves or through others. */
static void find_users_of_shared_memory(const Graph *graph) {
    FOR_EACH_NODE (node, graph->live)
        node->note =
            node->is_variable && LLVMGetPointerAddressSpace(LLVMTypeOf(node->value)) == GPU_SHARED_SPACE;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        FOR_EACH_NODE (node, graph->live)
            FOR_EACH_EDGE (edge, node)
                if (edge->to->note && !node->note)
                    node->note = has_grown = true;
    }
}

void placement_choose(const Graph *graph, bool optimises, bool is_gpu) {
    const Placement placement = {graph, optimises, is_gpu, graph_new_stamp(), graph_new_stamp()};
    pin_functions(graph);
    /* Nothing is left of such a function, whatever its section. */
    FOR_EACH_NODE (node, graph->live)
        if (node->is_function && node_is_discardable(node) && !node->has_address_taken &&
            ir_has_attribute(node->value, "alwaysinline"))
            node->is_in_order = false;
    FOR_EACH_NODE (node, graph->live) {
        if (node->is_defined && node->is_function && node->stamp != placement.weighed)
            weigh_from(&placement, node);
        else if (node->is_defined && !node->is_function)
            node->role = node->is_variable ? role_of_variable(&placement, node) : ROLE_OWNED;
    }
    if (is_gpu)
        find_users_of_shared_memory(graph);
    FOR_EACH_NODE (node, graph->live)
        if (node->is_in_order)
            node_leader(node)->home = MODULE_PART;
    /* A group's home is that of its first member. */
    FOR_EACH_NODE (node, graph->live)
        if (node->is_bound && node->role != ROLE_DECLARED)
            node->home = node_leader(node)->home = home_of(&placement, node);
    FOR_EACH_NODE (node, graph->live)
        if (!node->home && node->role != ROLE_DECLARED && node->role != ROLE_COPIED)
            node->home = home_of(&placement, node);
}
