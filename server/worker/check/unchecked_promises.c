#include "server/worker/check/unchecked_promises.h"

#include "passes/ir.h"

static const char *const metadata[] = {"!tbaa",
                                       "!tbaa.struct",
                                       "!noalias",
                                       "!alias.scope",
                                       "!invariant.load",
                                       "!invariant.group",
                                       "!llvm.access.group",
                                       "!llvm.mem.parallel_loop_access",
                                       "!noalias.addrspace",
                                       "!callees"};
static const char *const attributes[] = {"nocapture",   "captures",       "writeonly",     "writable",
                                         "initializes", "dead_on_return", "dead_on_unwind"};

static unsigned metadata_kind(LLVMModuleRef module, size_t index) {
    return LLVMGetMDKindIDInContext(LLVMGetModuleContext(module), metadata[index] + 1,
                                    (unsigned)strlen(metadata[index] + 1));
}

/* Gives a bit for each of the kinds that it found. */
static unsigned visit_metadata(LLVMModuleRef module, bool drops) {
    unsigned found = 0, kinds[G_N_ELEMENTS(metadata)];
    for (size_t i = 0; i < G_N_ELEMENTS(metadata); i++)
        kinds[i] = metadata_kind(module, i);
    FOR_EACH_FUNCTION (function, module)
        FOR_EACH_BLOCK (block, function)
            FOR_EACH_INSTRUCTION (instruction, block)
                for (size_t i = 0; LLVMHasMetadata(instruction) && i < G_N_ELEMENTS(kinds); i++) {
                    found |= (unsigned)(LLVMGetMetadata(instruction, kinds[i]) != NULL) << i;
                    if (drops)
                        LLVMSetMetadata(instruction, kinds[i], NULL);
                }
    return found;
}

bool unchecked_promises_concern_aliases(LLVMModuleRef module) {
    return visit_metadata(module, false);
}

/* The attributes of an intrinsic are LLVM's own. */
static unsigned drop_attributes(LLVMValueRef holder) {
    bool is_call = ir_is_call(holder);
    LLVMValueRef callee = is_call ? LLVMGetCalledValue(holder) : holder;
    unsigned found = 0, count = is_call ? LLVMGetNumArgOperands(holder) : LLVMCountParams(holder);
    if (LLVMIsAFunction(callee) && LLVMGetIntrinsicID(callee))
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(attributes); i++)
        for (unsigned index = 1, kind = ir_attribute_kind(attributes[i]); kind && index <= count; index++)
            if ((is_call ? LLVMGetCallSiteEnumAttribute : LLVMGetEnumAttributeAtIndex)(holder, index, kind)) {
                (is_call ? LLVMRemoveCallSiteEnumAttribute : LLVMRemoveEnumAttributeAtIndex)(holder, index,
                                                                                             kind);
                found |= 1U << i;
            }
    return found;
}

static void append_names(GString *text, const char *const *names, unsigned found) {
    for (; found; found >>= 1, names++)
        if (found & 1)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "", *names);
}

char *unchecked_promises_drop(LLVMModuleRef module) {
    unsigned found = 0;
    FOR_EACH_FUNCTION (function, module) {
        found |= drop_attributes(function);
        FOR_EACH_BLOCK (block, function)
            FOR_EACH_INSTRUCTION (instruction, block)
                found |= ir_is_call(instruction) ? drop_attributes(instruction) : 0;
    }
    GString *text = g_string_new(NULL);
    append_names(text, metadata, visit_metadata(module, true));
    append_names(text, attributes, found);
    return g_string_free(text, !text->len);
}
