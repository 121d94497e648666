#include "server/worker/gpu/library_attributes.h"

#include "passes/ir.h"
#include "schema/stock_tools.h"

#define DENORMALS "denormal-fp-math"
#define FLOAT_DENORMALS "denormal-fp-math-f32"

static const char *const copied[] = {"amdgpu-dx10-clamp",   "amdgpu-ieee",
                                     "approx-func-fp-math", "less-precise-fpmad",
                                     "no-infs-fp-math",     "no-nans-fp-math",
                                     "no-trapping-math",    "no-signed-zeros-fp-math",
                                     "unsafe-fp-math",      NULL};

/* LLVM's option of the same name applies to the functions that lack the attribute. */
static const char *denormals_of(const Request *request, LLVMValueRef function, const char *key) {
    const char *mode = ir_string_attribute(function, key);
    mode = mode ? mode : stock_option_value(request->llvm_args, key);
    return mode ? mode : g_str_equal(key, DENORMALS) ? NULL : denormals_of(request, function, DENORMALS);
}

/* False if the module's own functions disagree. `value` is NULL if none has the attribute. */
static bool find_common(const Request *request, LLVMModuleRef module, GHashTable *own, const char *key,
                        const char **value) {
    bool is_first = true;
    *value = NULL;
    FOR_EACH_FUNCTION (function, module) {
        if (!g_hash_table_contains(own, function))
            continue;
        const char *its = g_str_has_prefix(key, DENORMALS) ? denormals_of(request, function, key)
                                                           : ir_string_attribute(function, key);
        if (!is_first && g_strcmp0(its, *value) != 0)
            return false;
        *value = its;
        is_first = false;
    }
    return true;
}

static void copy(const Request *request, LLVMModuleRef module, GHashTable *own, const char *key,
                 const char *for_any_caller) {
    const char *value = NULL;
    if (!find_common(request, module, own, key, &value))
        value = for_any_caller;
    FOR_EACH_FUNCTION (function, module)
        if (value && !LLVMIsDeclaration(function) && !g_hash_table_contains(own, function))
            LLVMAddTargetDependentFunctionAttr(function, key, value);
}

void library_attributes_copy(const Request *request, LLVMModuleRef module, GHashTable *own) {
    const char *as_the_caller = HAS_DYNAMIC_DENORMALS ? "dynamic,dynamic" : NULL;
    copy(request, module, own, DENORMALS, as_the_caller);
    copy(request, module, own, FLOAT_DENORMALS, as_the_caller);
    for (const char *const *key = copied; *key; key++)
        copy(request, module, own, *key, NULL);
}

bool library_attributes_flush_denormals(const Request *request, LLVMModuleRef module) {
    FOR_EACH_FUNCTION (function, module) {
        const char *mode = denormals_of(request, function, FLOAT_DENORMALS);
        bool flushes =
            mode && (g_str_equal(mode, "preserve-sign") || g_str_equal(mode, "preserve-sign,preserve-sign"));
        if (!flushes && !LLVMIsDeclaration(function))
            return false;
    }
    return true;
}
