#include "server/worker/split/obstacles.h"

#include "passes/kernels.h"

#include <fnmatch.h>

/* On others, such as MIPS, a relocation means something else once its symbol is local. */
#define KNOWN_ARCHITECTURES                                                                                  \
    "@(x86_64|i[3-6]86|aarch64|arm?(v*)|thumb?(v*)|riscv@(32|64)|powerpc64le|amdgcn)-*"
#define OTHER_FORMATS "*@(eb-|apple|darwin|macos|windows|mingw|cygwin|uefi|macho|coff)*"

/* Such lines only declare, as some of the C++ library's headers do. */
static bool only_declares(const char *assembly) {
    return g_regex_match_simple("\\A(\\s*\\.globa?l\\s+[\\w.$]+)*\\s*\\z", assembly, G_REGEX_RAW, 0);
}

const char *obstacle_of_target(const Request *request, LLVMModuleRef module) {
    const char *triple = *LLVMGetTarget(module) ? LLVMGetTarget(module) : LLVMGetDefaultTargetTriple();
    g_autofree char *with_dash = g_strconcat(triple, "-", NULL);
    if (fnmatch(KNOWN_ARCHITECTURES, with_dash, FNM_EXTMATCH) != 0 ||
        fnmatch(OTHER_FORMATS, triple, FNM_EXTMATCH) == 0)
        return g_strdup_printf("objects for %s cannot be joined", triple);
    if (g_str_has_prefix(triple, "amdgcn") && !strstr(triple, "amdhsa"))
        return "only AMDGPU objects for amdhsa can be joined";
    if (!ext_has_lld)
        return "this toolchain has no lld";
    if (request->emit == EMIT_OBJ && !ext_can_edit_symbols)
        return "this LLVM cannot make symbols local again";
    size_t size = 0;
    const char *assembly = LLVMGetModuleInlineAsm(module, &size);
    return size && !only_declares(assembly) ? "the module has assembly of its own" : NULL;
}

/* A kernel's registers and shared memory follow from all that it may call, so its part must hold all of that.
 */
static const char *obstacle_on_gpu(const Node *node) {
    if (node->linkage == LLVMAppendingLinkage)
        return "the module has constructors or destructors";
    if (!node->is_function)
        return node->is_variable ? NULL : g_strdup_printf("'%s' is an alias", node->name);
    if (g_str_equal(node->name, "printf") && !node->is_defined)
        return "printf numbers its formats across the module";
    if (node->is_in_order)
        return g_strdup_printf("'%s' has a section of its own", node->name);
    if (node->has_address_taken)
        return g_strdup_printf("the address of '%s' is taken", node->name);
    if (node->calls && function_is_kernel(node->value))
        return g_strdup_printf("the kernel '%s' is called", node->name);
    if (node->calls && node->is_defined && ext_global_is_interposable(node->value))
        return g_strdup_printf("'%s' is called, and another definition may replace it", node->name);
    return NULL;
}

/* A part that only declared both names would assume that they never overlap. */
static bool is_second_name_of_memory(const Node *node) {
    if (!LLVMIsAGlobalAlias(node->value) || !node->users)
        return false;
    return LLVMGetTypeKind(LLVMGlobalGetValueType(node->value)) != LLVMFunctionTypeKind;
}

const char *obstacle_in_graph(const Graph *graph, bool is_gpu) {
    const char *obstacle = graph->obstacle;
    if (is_gpu && LLVMGetNamedMetadataNumOperands(graph->module, "llvm.printf.fmts"))
        return "printf numbers its formats across the module";
    FOR_EACH_NODE (node, graph->live) {
        if (obstacle)
            break;
        if (!*node->name && !node_is_local(node))
            obstacle = "a global that is not local has no name";
        else if (!g_utf8_validate(node->name, -1, NULL))
            obstacle = "the name of a global is not UTF-8";
        else if (g_str_equal(node->name, "llvm.init.trampoline"))
            obstacle = "a trampoline needs an executable stack";
        else if (node_is_local(node) &&
                 fnmatch("@(mem@(cpy|move|set|cmp)|bcmp)", node->name, FNM_EXTMATCH) == 0)
            obstacle = g_strdup_printf("'%s' is static, and generated code may call it by name", node->name);
        else if (is_second_name_of_memory(node))
            obstacle = g_strdup_printf("'%s' is used, and is an alias of a variable", node->name);
        else if (is_gpu)
            obstacle = obstacle_on_gpu(node);
    }
    return obstacle;
}
