/* Loops and small queries over IR that LLVM-C leaves to its callers. Strings belong to LLVM. */
#pragma once

#include "passes/llvm_compat.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* The body must not erase or move the current element. */
#define FOR_EACH_FUNCTION(f, module)                                                                         \
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
#define FOR_EACH_BLOCK(b, function)                                                                          \
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
#define FOR_EACH_INSTRUCTION(i, block)                                                                       \
    for (LLVMValueRef i = LLVMGetFirstInstruction(block); i; i = LLVMGetNextInstruction(i))
#define FOR_EACH_PHI(i, block)                                                                               \
    for (LLVMValueRef i = LLVMGetFirstInstruction(block); LLVMIsAPHINode(i); i = LLVMGetNextInstruction(i))
#define FOR_EACH_USE(u, value) for (LLVMUseRef u = LLVMGetFirstUse(value); u; u = LLVMGetNextUse(u))

/* The attribute of a function that came from a library in `link`. */
#define IR_LIBRARY_MARK "irmill-library"

/* LLVMBuilderRef for g_autoptr. */
typedef struct LLVMOpaqueBuilder IrBuilder;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IrBuilder, LLVMDisposeBuilder)

/* Empty for an unnamed value. */
static inline const char *ir_name(LLVMValueRef value) {
    size_t length = 0;
    const char *name = LLVMGetValueName2(value, &length);
    return length ? name : "";
}

static inline LLVMContextRef ir_context(LLVMValueRef value) {
    return LLVMGetTypeContext(LLVMTypeOf(value));
}

static inline LLVMValueRef ir_function_of(LLVMValueRef instruction) {
    return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}

static inline bool ir_is_call(LLVMValueRef value) {
    return LLVMIsACallInst(value) || LLVMIsAInvokeInst(value) || LLVMIsACallBrInst(value);
}

/* 0 for an attribute, such as "naked", that this LLVM does not know. */
static inline unsigned ir_attribute_kind(const char *name) {
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

static inline bool ir_has_attribute(LLVMValueRef function, const char *name) {
    unsigned kind = ir_attribute_kind(name);
    return kind && LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, kind);
}

/* The value of a function's "key"="value" attribute, or NULL. */
static inline const char *ir_string_attribute(LLVMValueRef function, const char *key) {
    LLVMAttributeRef attribute =
        LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, (unsigned)strlen(key));
    unsigned length = 0;
    const char *value = attribute ? LLVMGetStringAttributeValue(attribute, &length) : NULL;
    return attribute && !length ? "" : value;
}

static inline void ir_remove_string_attribute(LLVMValueRef function, const char *key) {
    LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, (unsigned)strlen(key));
}

/* Where a new global variable belongs: GPUs keep them in address space 1, and a layout may name another. */
static inline unsigned ir_global_address_space(LLVMModuleRef module) {
    const char *triple = LLVMGetTarget(module), *stated = strchr(LLVMGetDataLayoutStr(module), 'G');
    if (stated)
        return (unsigned)g_ascii_strtoull(stated + 1, NULL, 10);
    return g_str_has_prefix(triple, "amdgcn") || g_str_has_prefix(triple, "nvptx") ||
           g_str_has_prefix(triple, "spir");
}

/* Of a function or a call. The names end in NULL. */
static inline bool ir_has_any_attribute(LLVMValueRef holder, LLVMAttributeIndex index,
                                        const char *const *names) {
    for (; *names; names++) {
        unsigned kind = ir_attribute_kind(*names);
        if (kind && (LLVMIsAFunction(holder) ? LLVMGetEnumAttributeAtIndex
                                             : LLVMGetCallSiteEnumAttribute)(holder, index, kind))
            return true;
    }
    return false;
}
