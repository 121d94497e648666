#include "server/worker/split/names.h"

#include "passes/ir.h"

/* A constant C string whose address means nothing, so that linkers merge it with its equals. */
static bool is_string(const Node *node) {
    LLVMValueRef value = node->value;
    if (!node->is_variable || node->linkage != LLVMPrivateLinkage || node->is_in_order || node->is_bound ||
        node->used_list || !LLVMIsGlobalConstant(value) ||
        LLVMGetUnnamedAddress(value) != LLVMGlobalUnnamedAddr)
        return false;
    LLVMValueRef content = LLVMGetInitializer(value);
    LLVMTypeRef type = LLVMTypeOf(content);
    if (LLVMGetTypeKind(type) != LLVMArrayTypeKind ||
        LLVMGetElementType(type) != LLVMInt8TypeInContext(ir_context(value)))
        return false;
    if (!LLVMIsAConstantDataSequential(content))
        return LLVMIsNull(content) && LLVMGetArrayLength(type) == 1;
    size_t size = 0;
    const char *text = LLVMGetAsString(content, &size);
    return strnlen(text, size) + 1 == size;
}

/* The length without a number at the end. */
static size_t stem_length(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && dot[1] && !dot[1 + strspn(dot + 1, G_CSET_DIGITS)] ? (size_t)(dot - name) : strlen(name);
}

static bool is_made_up(const Node *node) {
    const char *name = node->name;
    return node_is_local(node) &&
           (node->linkage == LLVMPrivateLinkage || !*name || *name == '.' || name[stem_length(name)]);
}

static void rename_node(Node *node, const char *name) {
    LLVMSetValueName2(node->value, name, strlen(name));
    node->name = g_strdup(ir_name(node->value));
}

static void name_after(Node *node, const char *user, unsigned place) {
    const char *name = node->name + strspn(node->name, ".\1");
    size_t length = stem_length(name);
    g_autofree char *steady = g_strdup_printf("%.*s%s.%08x_%u", (int)length, name, length ? "" : "unnamed",
                                              g_str_hash(user), place);
    rename_node(node, steady);
}

/* A part that only declares it would take it for the C library's function, and assume what that does. */
static void tell_from_library(Node *node) {
    if (node_is_local(node) && !node->used_list) {
        name_after(node, "", 0);
    } else if (node->is_function && node->linkage != LLVMAvailableExternallyLinkage) {
        unsigned kind = LLVMGetEnumAttributeKindForName("nobuiltin", strlen("nobuiltin"));
        LLVMAddAttributeAtIndex(node->value, LLVMAttributeFunctionIndex,
                                LLVMCreateEnumAttribute(ir_context(node->value), kind, 0));
    }
}

void names_make_steady(Graph *graph, bool copies_strings) {
    unsigned waiting = graph_new_stamp();
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    FOR_EACH_NODE (node, graph->live) {
        if ((node->is_copied_string = copies_strings && is_string(node))) {
            rename_node(node, "");
            continue;
        }
        if (node->is_defined && ext_builtin_exists(node->name))
            tell_from_library(node);
        /* Assembly may name one that is listed as used. */
        if (is_made_up(node) && (!node->used_list || !*node->name))
            node->stamp = waiting;
        else
            g_ptr_array_add(named, node);
    }
    for (guint i = 0, place = 0; i < named->len; i++, place = 0) {
        const Node *user = named->pdata[i];
        FOR_EACH_EDGE (edge, user)
            if (edge->to->stamp == waiting) {
                edge->to->stamp = 0;
                name_after(edge->to, user->name, place++);
                g_ptr_array_add(named, edge->to);
            }
    }
    unsigned place = 0;
    FOR_EACH_NODE (node, graph->nodes)
        if (node->stamp == waiting)
            name_after(node, "", ++place);
}
