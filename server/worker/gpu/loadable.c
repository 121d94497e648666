#include "server/worker/gpu/loadable.h"

#include "passes/ir.h"
#include "passes/kernels.h"
#include "server/worker/gpu/link.h"
#include "server/worker/gpu/ptx_kernels.h"
#include "server/worker/gpu/ptx_maths.h"
#include "server/worker/gpu/ptx_memory.h"
#include "server/worker/gpu/ptx_names.h"
#include "server/worker/gpu/ptx_version.h"
#include "server/worker/report/events.h"

/* The PTX versions that allow a label in a section of debug info, and a difference of two. */
enum { FIRST_WITH_LABELS = 70, FIRST_WITH_DIFFERENCES = 75 };
enum { FIRST_WITH_LARGE_PARAMETERS = 81 };

/* LLVM writes no code for such a function. */
static bool is_only_for_inlining(LLVMValueRef global) {
    return LLVMGetLinkage(global) == LLVMAvailableExternallyLinkage;
}

static const char *user_of(LLVMValueRef global) {
    for (LLVMUseRef use = LLVMGetFirstUse(global); use; use = LLVMGetNextUse(use))
        if (LLVMIsAInstruction(LLVMGetUser(use)) && !is_only_for_inlining(ir_function_of(LLVMGetUser(use))))
            return ir_name(ir_function_of(LLVMGetUser(use)));
    return NULL;
}

static char *hint_for_undefined(LLVMValueRef global, const char *name) {
    if (is_only_for_inlining(global))
        return g_strdup("its definition is available_externally, so no code is made of it; make it internal");
    const char *library = link_library_defining(name);
    if (library)
        return g_strdup_printf("add %s to link", library);
    return g_str_has_prefix(name, "_Z")
               ? g_strdup("if it is an OpenCL built-in, add libclc, or for AMDGPU rocm, to link")
               : NULL;
}

static void report_undefined(void *unused G_GNUC_UNUSED, LLVMValueRef global, const char *name) {
    /* Shared memory without a definition gets its size when the kernel is launched. */
    if (LLVMIsAGlobalVariable(global) && LLVMGetPointerAddressSpace(LLVMTypeOf(global)) == GPU_SHARED_SPACE)
        return;
    if (g_str_has_prefix(name, "llvm.")) {
        events_say(LLVMDSError, user_of(global), "check its spelling, or choose the LLVM that it is from",
                   "LLVM %d knows no intrinsic '%s'", LLVM_VERSION_MAJOR, name);
        return;
    }
    g_autofree char *hint = hint_for_undefined(global, name);
    events_say(LLVMDSError, user_of(global), hint, "undefined symbol '%s'", name);
}

/* `declared` holds the words of the PTX's lines that declare something. */
static void report_undefined_in_ptx(void *declared, LLVMValueRef global, const char *name) {
    static const char *const from_the_driver[] = {"vprintf", "malloc", "free", "__assertfail", NULL};
    if (g_hash_table_contains(declared, name) && !g_strv_contains(from_the_driver, name))
        report_undefined(NULL, global, name);
}

static void report_undefined_in_object(void *unused, LLVMValueRef global, const char *name) {
    if (LLVMGetLinkage(global) != LLVMExternalWeakLinkage)
        report_undefined(unused, global, name);
}

static void add_words_of_lines(GHashTable *declared, ExtBytes ptx, const char *directive) {
    const char *end = ptx.bytes + ptx.size;
    for (const char *line = ptx.bytes;
         (line = memmem(line, (size_t)(end - line), directive, strlen(directive)));) {
        line++;
        g_autofree char *text = g_strndup(line, strcspn(line, "\n"));
        g_autofree char **words = g_strsplit_set(text, " \t()[;", -1);
        for (char **word = words; *word; word++)
            g_hash_table_add(declared, *word);
    }
}

static void report_all_undefined(LLVMModuleRef module, ExtBytes ptx) {
    g_autoptr(GHashTable) declared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_words_of_lines(declared, ptx, "\n.extern ");
    add_words_of_lines(declared, ptx, "\n.weak .func ");
    link_each_undefined(module, report_undefined_in_ptx, declared);
    /* These are not even declared. */
    FOR_EACH_FUNCTION (function, module)
        if (is_only_for_inlining(function) && user_of(function))
            report_undefined(NULL, function, ir_name(function));
}

void loadable_prepare_ptx(LLVMModuleRef module) {
    ptx_names_make_valid(module);
    ptx_maths_report(module);
    events_stop_after_errors();
}

/* LLVM writes what debug info needs, whatever the version. */
static ExtBytes raise_for_debug_info(const Request *request, ExtBytes ptx) {
    static const char section[] = "\t.section\t.debug_";
    const char *first = memmem(ptx.bytes, ptx.size, section, strlen(section));
    if (!first)
        return ptx;
    const GRegexCompileFlags flags = G_REGEX_RAW | G_REGEX_MULTILINE;
    if (g_regex_match_simple("^\\.b(32|64) [\\w$]+-[\\w$]", first, flags, 0))
        return ptx_version_raise(request, ptx, FIRST_WITH_DIFFERENCES, "the debug info");
    return g_regex_match_simple("^[\\w$]+:$", first, flags, 0)
               ? ptx_version_raise(request, ptx, FIRST_WITH_LABELS, "the debug info")
               : ptx;
}

ExtBytes loadable_finish_ptx(const Request *request, LLVMModuleRef module, ExtBytes ptx) {
    report_all_undefined(module, ptx);
    ptx_memory_report(module);
    if (ptx_kernels_report(module, ptx))
        ptx =
            ptx_version_raise(request, ptx, FIRST_WITH_LARGE_PARAMETERS, "the size of a kernel's parameters");
    return raise_for_debug_info(request, ptx);
}

ExtBytes loadable_link_code_object(LLVMModuleRef module, ExtBytes object) {
    ExtBytes linked = {0};
    const char *fault = ext_link_objects(&object, 1, EXT_LINK_SHARED, &linked);
    if (!fault)
        return linked;
    /* The module tells more than lld does: every such symbol, and who uses it. */
    link_each_undefined(module, report_undefined_in_object, NULL);
    events_stop_after_errors();
    events_end_in_error(NULL, "%s", fault);
}
