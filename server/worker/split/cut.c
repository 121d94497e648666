#include "server/worker/split/cut.h"

#include "passes/kernels.h"
#include "schema/split.h"
#include "server/worker/process/files.h"
#include "server/worker/report/events.h"
#include "server/worker/split/names.h"
#include "server/worker/split/obstacles.h"
#include "server/worker/split/placement.h"

#include <fnmatch.h>

typedef struct {
    const Graph *graph;
    bool optimises, is_gpu;
} Cut;

/* What one part holds, in an order that depends on nothing else. A node's `note` says whether it is defined.
 */
typedef struct {
    const char *name;
    GPtrArray *nodes, *to_visit;
    unsigned stamp;
} Part;

static bool is_owned_by(const Node *node, const Part *part) {
    return node->home && g_str_equal(node->home, part->name);
}

static void include(Part *part, Node *node, bool is_defined) {
    if (node->stamp != part->stamp) {
        node->stamp = part->stamp;
        node->note = false;
        g_ptr_array_add(part->nodes, node);
    }
    if (is_defined && !node->note) {
        node->note = true;
        g_ptr_array_add(part->to_visit, node);
    }
}

/* The functions in a table are not worth a look, and would bring all of theirs along. */
static bool needs_definition(const Node *user, const Node *used) {
    return used->role == ROLE_COPIED || used->role == ROLE_CLONED ||
           (used->role == ROLE_SHARED && (user->is_function || !used->is_function));
}

static void gather(Part *part, const GPtrArray *owned) {
    FOR_EACH_NODE (node, owned)
        include(part, node, true);
    for (guint i = 0; i < part->to_visit->len; i++) {
        const Node *node = part->to_visit->pdata[i];
        FOR_EACH_EDGE (edge, node)
            include(part, edge->to, needs_definition(node, edge->to));
    }
}

static LLVMLinkage linkage_in(const Cut *cut, const Part *part, const Node *node) {
    if (is_owned_by(node, part))
        return node_is_local(node)                       ? LLVMExternalLinkage
               : node->linkage == LLVMLinkOnceODRLinkage ? LLVMWeakODRLinkage
               : node->linkage == LLVMLinkOnceAnyLinkage ? LLVMWeakAnyLinkage
                                                         : node->linkage;
    if (node->role == ROLE_SHARED)
        return LLVMAvailableExternallyLinkage;
    return cut->is_gpu && !node_is_local(node) && node->linkage != LLVMAvailableExternallyLinkage
               ? LLVMInternalLinkage
               : node->linkage;
}

/* NULL if the part has no member of that list. */
static LLVMValueRef add_used_list(LLVMModuleRef module, const Part *part, const char *name) {
    LLVMTypeRef pointer = LLVMPointerType(LLVMInt8TypeInContext(LLVMGetModuleContext(module)), 0);
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    FOR_EACH_NODE (node, part->nodes)
        if (g_strcmp0(node->used_list, name) == 0 && is_owned_by(node, part))
            g_ptr_array_add(members, LLVMConstPointerCast(node->value, pointer));
    if (!members->len)
        return NULL;
    LLVMValueRef content = LLVMConstArray(pointer, (LLVMValueRef *)members->pdata, members->len);
    LLVMValueRef list = LLVMAddGlobal(module, LLVMTypeOf(content), name);
    LLVMSetInitializer(list, content);
    LLVMSetLinkage(list, LLVMAppendingLinkage);
    LLVMSetSection(list, "llvm.metadata");
    return list;
}

static void write_part(const Cut *cut, const char *name, const GPtrArray *owned) {
    LLVMModuleRef module = cut->graph->module;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new(), to_visit = g_ptr_array_new();
    Part part = {name, nodes, to_visit, graph_new_stamp()};
    gather(&part, owned);
    FOR_EACH_NODE (node, nodes)
        if (node->note)
            ext_piece_define(node->piece, module, linkage_in(cut, &part, node));
        else
            ext_piece_declare(node->piece, module);
    const LLVMValueRef lists[] = {add_used_list(module, &part, "llvm.used"),
                                  add_used_list(module, &part, "llvm.compiler.used")};
    ExtBytes bitcode = ext_pieces_write(module, g_str_equal(name, MODULE_PART));
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        if (lists[i])
            LLVMDeleteGlobal(lists[i]);
    File *file = files_open_to_write(name);
    files_resize(file, bitcode.size);
    memcpy(file->bytes, bitcode.bytes, bitcode.size);
}

static void add_to_part(GHashTable *parts, Node *node) {
    if (!g_hash_table_contains(parts, node->home))
        g_hash_table_insert(parts, (char *)node->home, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(parts, node->home), node);
}

/* The nodes that each part owns, by its name. */
static GHashTable *sort_into_parts(const Graph *graph) {
    GHashTable *parts = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(parts, MODULE_PART, g_ptr_array_new());
    FOR_EACH_NODE (node, graph->nodes)
        if (node->is_in_order && node->home)
            add_to_part(parts, node);
    FOR_EACH_NODE (node, graph->live)
        if (!node->is_in_order && node->home)
            add_to_part(parts, node);
    return parts;
}

static void append_symbol(json_t *manifest, const char *list, const char *prefix, const Node *node) {
    json_array_append_new(json_object_get(manifest, list),
                          json_sprintf("%s%s", prefix, node->name + (*node->name == '\1')));
}

/* Code generation names further symbols after a global, and gives them its linkage. */
static void append_symbols(json_t *manifest, const char *list, const Node *node) {
    append_symbol(manifest, list, "", node);
    if (node->is_variable && LLVMIsThreadLocal(node->value)) {
        append_symbol(manifest, list, "__emutls_v.", node);
        append_symbol(manifest, list, "__emutls_t.", node);
    }
    if (node->is_function && LLVMGetModuleFlag(LLVMGetGlobalParent(node->value), "kcfi", strlen("kcfi")))
        append_symbol(manifest, list, "__cfi_", node);
}

/* Other parts can name a local global only if it is not local, until the parts are joined. */
static void promote_locals(const Cut *cut, json_t *manifest) {
    FOR_EACH_NODE (node, cut->graph->nodes) {
        if (node->is_function && node->home && function_is_kernel(node->value))
            append_symbol(manifest, SPLIT_KERNELS, "", node);
        if (cut->optimises && node->is_live && node_is_discardable(node) &&
            (node->home || node_is_link_once(node)))
            append_symbols(manifest, SPLIT_DISCARDABLE, node);
        if (!node->home || !node_is_local(node))
            continue;
        append_symbols(manifest, SPLIT_LOCALS, node);
        LLVMSetLinkage(node->value, LLVMExternalLinkage);
        LLVMSetVisibility(node->value, LLVMHiddenVisibility);
    }
}

static ExtBytes as_output(const json_t *manifest) {
    const char *text = json_to_text(manifest);
    return (ExtBytes){text, strlen(text)};
}

static ExtBytes give_up(const char *obstacle) {
    return as_output(json_pack("{so}", SPLIT_OBSTACLE, json_text(obstacle)));
}

/* Arm aligns a string for its uses, and PowerPC pools strings, so there copies would keep different
 * addresses. */
static bool copies_of_strings_merge(const char *triple) {
    return fnmatch("@(arm|thumb|powerpc)*", triple, FNM_EXTMATCH) != 0;
}

ExtBytes cut_module(const Request *request, LLVMModuleRef module, const char *passes, const json_t *target) {
    events_enter_stage(STAGE_OUTPUT);
    const char *obstacle = obstacle_of_target(request, module);
    if (obstacle)
        return give_up(obstacle);
    Graph graph = graph_survey(module);
    const Cut cut = {&graph, passes && !strstr(passes, "<O0"),
                     g_str_has_prefix(LLVMGetTarget(module), "amdgcn")};
    graph_find_live(&graph, cut.optimises);
    graph_count_uses(&graph);
    if ((obstacle = obstacle_in_graph(&graph, cut.is_gpu)))
        return give_up(obstacle);
    names_make_steady(&graph, cut.optimises && copies_of_strings_merge(LLVMGetTarget(module)));
    graph_count_uses(&graph);
    placement_choose(&graph, cut.optimises, cut.is_gpu);
    GHashTable *parts = sort_into_parts(&graph);
    if (g_hash_table_size(parts) > SPLIT_MOST_PARTS)
        return give_up("it would have more than " G_STRINGIFY(SPLIT_MOST_PARTS) " parts");

    json_t *manifest = json_pack("{s[] s[] s[] sO*}", SPLIT_LOCALS, SPLIT_DISCARDABLE, SPLIT_KERNELS,
                                 SPLIT_GPU, cut.is_gpu ? target : NULL);
    promote_locals(&cut, manifest);
    FOR_EACH_NODE (node, graph.nodes)
        node->piece = ext_piece_take(node->value);
    GHashTableIter each;
    g_hash_table_iter_init(&each, parts);
    for (void *name, *owned; g_hash_table_iter_next(&each, &name, &owned);)
        write_part(&cut, name, owned);
    return as_output(manifest);
}
