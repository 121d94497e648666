#include "server/worker/split/graph.h"

#include "passes/ir.h"

#include <llvm-c/Comdat.h>

typedef struct {
    Graph *graph;
    GHashTable *by_value;
    Node *node; /* being surveyed */
    unsigned stamp;
} Survey;

unsigned graph_new_stamp(void) {
    static unsigned last;
    return ++last;
}

Node *node_leader(Node *node) {
    while (node->leader != node)
        node = node->leader = node->leader->leader;
    return node;
}

bool node_is_local(const Node *node) {
    return node->linkage == LLVMInternalLinkage || node->linkage == LLVMPrivateLinkage;
}

bool node_is_link_once(const Node *node) {
    return node->linkage == LLVMLinkOnceODRLinkage || node->linkage == LLVMLinkOnceAnyLinkage;
}

bool node_is_discardable(const Node *node) {
    return !node->used_list && (node_is_local(node) || node_is_link_once(node) ||
                                node->linkage == LLVMAvailableExternallyLinkage);
}

static void bind_nodes(Node *a, Node *b) {
    node_leader(a)->leader = node_leader(b);
    a->is_bound = b->is_bound = true;
}

static void note_obstacle(Graph *graph, const char *obstacle) {
    graph->obstacle = graph->obstacle ? graph->obstacle : obstacle;
}

static void add_edge(Survey *survey, Node *to, ExtUse use) {
    GArray *edges = survey->node->edges;
    if (to->stamp != survey->stamp) {
        to->stamp = survey->stamp;
        to->note = edges->len;
        g_array_append_vals(edges, &(Edge){.to = to}, 1);
    }
    g_array_index(edges, Edge, to->note).calls += use == EXT_USE_CALL;
    g_array_index(edges, Edge, to->note).takes_address |= use != EXT_USE_CALL;
}

static void on_use(void *data, LLVMValueRef global, ExtUse use) {
    Survey *survey = data;
    Node *to = g_hash_table_lookup(survey->by_value, global);
    if (!to) {
        note_obstacle(survey->graph, g_strdup_printf("'%s' uses a global in a way that no other part can",
                                                     survey->node->name));
        return;
    }
    add_edge(survey, to, use);
    if (use == EXT_USE_BOND)
        bind_nodes(survey->node, to);
}

/* In inline assembly a dollar is doubled, and ${0:c} stands for an operand. */
#define IN_SYMBOL "([A-Za-z_.\\x80-\\xff]|\\$\\$|\\$\\{\\d+:\\w\\})"
#define SYMBOL "(\"[^\"]*\"|" IN_SYMBOL "(" IN_SYMBOL "|\\d)*+)"
#define STATEMENT "(^|;|\\*/)\\s*((\\d+|\\S*\\$\\{:uid\\}\\w*):\\s*)*"
#define DEFINING                                                                                             \
    "\\.(macro|irpc?|set|equ|equiv|req|weak|weakref|globa?l|symver|l?comm|include|arch|arch_extension|cpu)"  \
    "\\s"

/* Assembly that leaves something behind for the text after it. */
static void on_assembly(void *data, const char *text) {
    static GRegex *lasting;
    Survey *survey = data;
    if (!*text)
        return;
    lasting = lasting ? lasting
                      : g_regex_new(STATEMENT "(" SYMBOL "\\s*[:=]|" DEFINING ")",
                                    G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_CASELESS, 0, NULL);
    if (g_regex_match(lasting, text, 0, NULL))
        note_obstacle(survey->graph,
                      g_strdup_printf("the assembly in '%s' defines something that other code may use",
                                      survey->node->name));
}

static void on_metadata_use(void *data, LLVMValueRef global) {
    note_obstacle(((Survey *)data)->graph,
                  g_strdup_printf("metadata names the global '%s'", ir_name(global)));
}

static void add_node(Survey *survey, LLVMValueRef value) {
    Node *node = g_new(Node, 1);
    *node = (Node){.value = value,
                   .name = g_strdup(ir_name(value)),
                   .linkage = LLVMGetLinkage(value),
                   .is_function = LLVMIsAFunction(value),
                   .is_variable = LLVMIsAGlobalVariable(value),
                   .is_defined = !LLVMIsDeclaration(value),
                   .edges = g_array_new(false, false, sizeof(Edge)),
                   .leader = node};
    g_ptr_array_add(survey->graph->nodes, node);
    g_hash_table_insert(survey->by_value, value, node);
}

static bool is_for_compiler(LLVMValueRef variable) {
    static const char *const names[] = {"llvm.used", "llvm.compiler.used", "llvm.global.annotations", NULL};
    return g_strv_contains(names, ir_name(variable));
}

static void add_nodes(Survey *survey, LLVMModuleRef module) {
    for (LLVMValueRef value = LLVMGetFirstGlobal(module); value; value = LLVMGetNextGlobal(value))
        if (!is_for_compiler(value))
            add_node(survey, value);
    FOR_EACH_FUNCTION (value, module)
        add_node(survey, value);
    for (LLVMValueRef value = LLVMGetFirstGlobalAlias(module); value; value = LLVMGetNextGlobalAlias(value))
        add_node(survey, value);
    for (LLVMValueRef value = LLVMGetFirstGlobalIFunc(module); value; value = LLVMGetNextGlobalIFunc(value))
        add_node(survey, value);
}

/* NULL if the constant is no global, with or without casts. */
static Node *node_behind(const Survey *survey, LLVMValueRef constant) {
    while (LLVMIsAConstantExpr(constant))
        constant = LLVMGetOperand(constant, 0);
    return g_hash_table_lookup(survey->by_value, constant);
}

static void take_used_lists(Survey *survey, LLVMModuleRef module) {
    static const char *const names[] = {"llvm.compiler.used", "llvm.used"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        LLVMValueRef list = LLVMGetNamedGlobal(module, names[i]),
                     members = list ? LLVMGetInitializer(list) : NULL;
        for (int j = 0; members && j < LLVMGetNumOperands(members); j++)
            node_behind(survey, LLVMGetOperand(members, (unsigned)j))->used_list = names[i];
    }
    for (LLVMValueRef value = LLVMGetFirstGlobal(module), next; value; value = next) {
        next = LLVMGetNextGlobal(value);
        if (!g_hash_table_contains(survey->by_value, value) && !LLVMGetFirstUse(value))
            LLVMDeleteGlobal(value);
    }
}

/* A constructor runs only if the object that lists it also defines its key, the third member. */
static void bind_keys(const Survey *survey, Node *list) {
    LLVMValueRef entries = LLVMGetInitializer(list->value);
    for (int i = 0; i < LLVMGetNumOperands(entries); i++) {
        LLVMValueRef entry = LLVMGetOperand(entries, (unsigned)i);
        Node *key = LLVMGetNumOperands(entry) == 3 ? node_behind(survey, LLVMGetOperand(entry, 2)) : NULL;
        if (key && key->is_defined)
            bind_nodes(list, key);
    }
}

static bool has_own_section(const Node *node) {
    static const char *const of_compiler[] = {"", "llvm.metadata", ".text.startup", NULL};
    const char *section = LLVMGetSection(node->value);
    return (section && !g_strv_contains(of_compiler, section)) ||
           ext_global_has_implicit_section(node->value);
}

static void bind_groups(const Survey *survey) {
    g_autoptr(GHashTable) first_members = g_hash_table_new(NULL, NULL);
    FOR_EACH_NODE (node, survey->graph->nodes) {
        LLVMComdatRef group = node->is_function || node->is_variable ? LLVMGetComdat(node->value) : NULL;
        Node *first = group ? g_hash_table_lookup(first_members, group) : NULL;
        if (first)
            bind_nodes(node, first);
        else if (group)
            g_hash_table_insert(first_members, group, node);
        node->is_bound |= group && node_is_local(node);
        /* Programs walk a section of their own from one end to the other. */
        node->is_in_order = (node->is_variable || node->is_function) && node->is_defined &&
                            node->linkage != LLVMAvailableExternallyLinkage &&
                            (node->linkage == LLVMAppendingLinkage || has_own_section(node));
        if (node->is_in_order && node->linkage == LLVMAppendingLinkage)
            bind_keys(survey, node);
    }
}

Graph graph_survey(LLVMModuleRef module) {
    Graph graph = {.module = module, .nodes = g_ptr_array_new(), .live = g_ptr_array_new()};
    Survey survey = {.graph = &graph, .by_value = g_hash_table_new(NULL, NULL)};
    const ExtSurveyor surveyor = {on_use, on_assembly, on_metadata_use, &survey};
    add_nodes(&survey, module);
    take_used_lists(&survey, module);
    ext_survey_named_metadata(module, &surveyor);
    FOR_EACH_NODE (node, graph.nodes) {
        survey.node = node;
        survey.stamp = graph_new_stamp();
        node->size = ext_survey_global(node->value, &surveyor);
    }
    bind_groups(&survey);
    g_hash_table_unref(survey.by_value);
    return graph;
}

static void make_live(Graph *graph, Node *node) {
    if (!node->is_live)
        g_ptr_array_add(graph->live, node);
    node->is_live = true;
}

void graph_find_live(Graph *graph, bool optimises) {
    /* Those that are bound together live together. */
    g_autoptr(GHashTable) followers =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    FOR_EACH_NODE (node, graph->nodes) {
        if (node->is_bound && !g_hash_table_contains(followers, node_leader(node)))
            g_hash_table_insert(followers, node_leader(node), g_ptr_array_new());
        if (node->is_bound)
            g_ptr_array_add(g_hash_table_lookup(followers, node_leader(node)), node);
        bool is_emitted = node->is_defined && node->linkage != LLVMAvailableExternallyLinkage;
        if (is_emitted && (!optimises || !node_is_discardable(node)))
            make_live(graph, node);
    }
    for (guint i = 0; i < graph->live->len; i++) {
        Node *node = graph->live->pdata[i];
        FOR_EACH_EDGE (edge, node)
            make_live(graph, edge->to);
        const GPtrArray *group = node->is_bound ? g_hash_table_lookup(followers, node_leader(node)) : NULL;
        for (guint j = 0; group && j < group->len; j++)
            make_live(graph, group->pdata[j]);
        g_hash_table_remove(followers, node_leader(node));
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(Node *const *)a)->name, (*(Node *const *)b)->name);
}

void graph_count_uses(Graph *graph) {
    g_ptr_array_sort(graph->live, compare_names);
    FOR_EACH_NODE (node, graph->live) {
        node->first_user = NULL;
        node->calls = node->users = 0;
    }
    FOR_EACH_NODE (node, graph->live)
        FOR_EACH_EDGE (edge, node) {
            Node *to = edge->to;
            to->calls += edge->calls;
            to->has_address_taken |= edge->takes_address;
            to->users += to != node;
            to->first_user = to->first_user || to == node ? to->first_user : node;
        }
}
