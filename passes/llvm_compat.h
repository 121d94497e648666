/* The calls of LLVM-C that differ between versions, each under one name. */
#pragma once

#include "passes/llvm_features.h"

#include <llvm-c/Core.h>
#include <stdbool.h>
#include <string.h>

static inline void compat_copy_gep_flags(LLVMValueRef from, LLVMValueRef to) {
#if HAS_GEP_WRAP_FLAGS
    LLVMGEPSetNoWrapFlags(to, LLVMGEPGetNoWrapFlags(from));
#else
    LLVMSetIsInBounds(to, LLVMIsInBounds(from));
#endif
}

/* An instruction with the opcode and flags of a binary constant expression. Only instructions have getters
 * for flags, but constants are unique, so making the expression again shows which it has.
 * Without C_API_SETS_WRAP_FLAGS, nuw cannot be built together with nsw, nor a shift with flags. */
static inline LLVMValueRef compat_build_binary_like(LLVMBuilderRef builder, LLVMValueRef expression,
                                                    LLVMValueRef left, LLVMValueRef right) {
    static const struct {
        LLVMOpcode opcode;
        LLVMValueRef (*plain)(LLVMValueRef, LLVMValueRef), (*nuw)(LLVMValueRef, LLVMValueRef),
            (*nsw)(LLVMValueRef, LLVMValueRef);
        LLVMValueRef (*build_nuw)(LLVMBuilderRef, LLVMValueRef, LLVMValueRef, const char *),
            (*build_nsw)(LLVMBuilderRef, LLVMValueRef, LLVMValueRef, const char *);
    } wrapping[] = {
        {LLVMAdd, LLVMConstAdd, LLVMConstNUWAdd, LLVMConstNSWAdd, LLVMBuildNUWAdd, LLVMBuildNSWAdd},
        {LLVMSub, LLVMConstSub, LLVMConstNUWSub, LLVMConstNSWSub, LLVMBuildNUWSub, LLVMBuildNSWSub},
#if HAS_CONSTANT_MUL
        {LLVMMul, LLVMConstMul, LLVMConstNUWMul, LLVMConstNSWMul, LLVMBuildNUWMul, LLVMBuildNSWMul},
#endif
    };
    LLVMOpcode opcode = LLVMGetConstOpcode(expression);
    LLVMValueRef a = LLVMGetOperand(expression, 0), b = LLVMGetOperand(expression, 1);
    for (size_t i = 0; i < sizeof wrapping / sizeof *wrapping; i++) {
        if (wrapping[i].opcode != opcode || expression == wrapping[i].plain(a, b))
            continue;
        if (expression == wrapping[i].nuw(a, b))
            return wrapping[i].build_nuw(builder, left, right, "");
        LLVMValueRef instruction = wrapping[i].build_nsw(builder, left, right, "");
#if C_API_SETS_WRAP_FLAGS
        LLVMSetNUW(instruction, expression != wrapping[i].nsw(a, b));
#endif
        return instruction;
    }
#if HAS_CONSTANT_DIVISION
    if (opcode == LLVMSDiv && expression == LLVMConstExactSDiv(a, b))
        return LLVMBuildExactSDiv(builder, left, right, "");
    if (opcode == LLVMUDiv && expression == LLVMConstExactUDiv(a, b))
        return LLVMBuildExactUDiv(builder, left, right, "");
#endif
    return LLVMBuildBinOp(builder, opcode, left, right, "");
}

/* ---- Control flow ---- */

#if LOWERING_PASSES_HAVE_HYPHENS
#define LOWER_SWITCH_PASS "lower-switch"
#define LOWER_INVOKE_PASS "lower-invoke"
#else
#define LOWER_SWITCH_PASS "lowerswitch"
#define LOWER_INVOKE_PASS "lowerinvoke"
#endif

#if C_API_HAS_TAIL_CALL_KINDS
static inline bool compat_is_musttail_call(LLVMValueRef value) {
    return LLVMIsACallInst(value) && LLVMGetTailCallKind(value) == LLVMTailCallKindMustTail;
}
#else
/* Only the text tells musttail from tail. Printing is slow, so the call's place is looked at first. */
static inline bool compat_is_musttail_call(LLVMValueRef value) {
    LLVMValueRef next =
        LLVMIsACallInst(value) && LLVMIsTailCall(value) ? LLVMGetNextInstruction(value) : NULL;
    if (!LLVMIsAReturnInst(LLVMIsABitCastInst(next) ? LLVMGetNextInstruction(next) : next))
        return false;
    char *text = LLVMPrintValueToString(value);
    bool found = strstr(text, " musttail call ");
    LLVMDisposeMessage(text);
    return found;
}
#endif

/* At the very start: a phi must also come before the first instruction's debug records. */
static inline void compat_position_for_phi(LLVMBuilderRef builder, LLVMBasicBlockRef block) {
#if HAS_DEBUG_RECORDS
    LLVMPositionBuilderBeforeInstrAndDbgRecords(builder, LLVMGetFirstInstruction(block));
#else
    LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(block));
#endif
}
