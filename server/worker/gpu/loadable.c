#include "server/worker/gpu/loadable.h"

#include "passes/ir.h"
#include "server/worker/gpu/link.h"
#include "server/worker/report/events.h"

enum { SHARED_MEMORY = 3 };

static const char *user_of(LLVMValueRef global) {
    for (LLVMUseRef use = LLVMGetFirstUse(global); use; use = LLVMGetNextUse(use))
        if (LLVMIsAInstruction(LLVMGetUser(use)))
            return ir_name(LLVMGetBasicBlockParent(LLVMGetInstructionParent(LLVMGetUser(use))));
    return NULL;
}

static void report_undefined(void *unused G_GNUC_UNUSED, LLVMValueRef global, const char *name) {
    /* Shared memory without a definition gets its size when the kernel is launched. */
    if (LLVMIsAGlobalVariable(global) && LLVMGetPointerAddressSpace(LLVMTypeOf(global)) == SHARED_MEMORY)
        return;
    const char *library = link_library_defining(name);
    g_autofree char *message = g_strdup_printf("undefined symbol '%s'", name);
    g_autofree char *hint = library ? g_strdup_printf("add %s to link", library)
                            : g_str_has_prefix(name, "_Z")
                                ? g_strdup("if it is an OpenCL built-in, add libclc to link")
                                : NULL;
    events_diagnose(
        &(ExtDiagnostic){.severity = LLVMDSError, .message = message, .function = user_of(global)}, hint);
}

/* `declared` holds the words of the PTX's .extern lines. */
static void report_undefined_in_ptx(void *declared, LLVMValueRef global, const char *name) {
    static const char *const from_the_driver[] = {"vprintf", "malloc", "free", "__assertfail", NULL};
    if (g_hash_table_contains(declared, name) && !g_strv_contains(from_the_driver, name))
        report_undefined(NULL, global, name);
}

static void report_undefined_in_object(void *unused, LLVMValueRef global, const char *name) {
    if (LLVMGetLinkage(global) != LLVMExternalWeakLinkage)
        report_undefined(unused, global, name);
}

void loadable_check_ptx(LLVMModuleRef module, ExtBytes ptx) {
    static const char directive[] = "\n.extern ";
    g_autoptr(GHashTable) declared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *end = ptx.bytes + ptx.size;
    for (const char *line = ptx.bytes;
         (line = memmem(line, (size_t)(end - line), directive, strlen(directive)));) {
        line++;
        g_autofree char *text = g_strndup(line, strcspn(line, "\n"));
        g_autofree char **words = g_strsplit_set(text, " \t()[;", -1);
        for (char **word = words; *word; word++)
            g_hash_table_add(declared, *word);
    }
    link_each_undefined(module, report_undefined_in_ptx, declared);
}

ExtBytes loadable_link_code_object(LLVMModuleRef module, ExtBytes object) {
    ExtBytes linked = {0};
    const char *fault = ext_link_shared_object(object, &linked);
    if (!fault)
        return linked;
    /* The module tells more than lld does: every such symbol, and who uses it. */
    link_each_undefined(module, report_undefined_in_object, NULL);
    events_stop_after_errors();
    events_end_in_error(NULL, "%s", fault);
}
