#include "server/worker/gpu/ptx_names.h"

#include "passes/kernels.h"
#include "server/worker/gpu/link.h"
#include "server/worker/report/events.h"

/* LLVM's own stand-in, so that what it would rename gets the same name. */
#define STAND_IN "_$_"

static const char *const reserved[] = {"_", "$", "A7", "WARP_SZ", "function_name", "inlined_at", NULL};

static bool is_allowed(char character) {
    return g_ascii_isalnum(character) || character == '_' || character == '$';
}

static char *valid_form_of(const char *name) {
    bool needs_prefix = g_ascii_isdigit(*name) || g_strv_contains(reserved, name);
    GString *valid = g_string_new(needs_prefix ? STAND_IN : "");
    for (; *name; name++)
        if (is_allowed(*name))
            g_string_append_c(valid, *name);
        else
            g_string_append(valid, STAND_IN);
    return g_string_free(valid, false);
}

/* What the global is to those outside the module, or NULL. */
static const char *public_role(LLVMValueRef global) {
    bool is_shared = LLVMGetPointerAddressSpace(LLVMTypeOf(global)) == GPU_SHARED_SPACE;
    if (LLVMIsDeclaration(global))
        return is_shared || !ext_global_is_used(global) ? NULL : "undefined symbol";
    if (LLVMIsAFunction(global))
        return function_is_kernel(global) ? "kernel" : NULL;
    return LLVMIsAGlobalVariable(global) && !is_shared && LLVMGetLinkage(global) == LLVMExternalLinkage
               ? "variable"
               : NULL;
}

static void make_valid(void *unused G_GNUC_UNUSED, LLVMValueRef global, const char *name) {
    /* The byte 1 only tells LLVM to write the rest as it is. */
    const char *written = name + (*name == '\1');
    g_autofree char *valid = valid_form_of(written);
    if (g_str_equal(valid, written) || g_str_has_prefix(name, "llvm.") || g_str_has_prefix(name, "nvvm."))
        return;
    const char *role = public_role(global);
    if (role) {
        events_say(LLVMDSError, NULL,
                   "use letters, digits, _ and $, begin with no digit, and avoid PTX's own words",
                   "PTX cannot spell the name of the %s '%s'", role, written);
        return;
    }
    LLVMSetValueName2(global, valid, strlen(valid));
    /* Where the name is taken, LLVM adds a number, and may put a dot before it. */
    for (unsigned number = 1; !g_str_equal(ir_name(global), valid); number++) {
        g_autofree char *taken = valid;
        valid = g_strdup_printf("%s%u", taken, number);
        LLVMSetValueName2(global, valid, strlen(valid));
    }
}

void ptx_names_make_valid(LLVMModuleRef module) {
    link_each_global(module, make_valid, NULL);
}
