/* The calls of LLVM-C that differ between versions, each under one name. */
#pragma once

#include "passes/llvm_features.h"

#include <llvm-c/Core.h>
#include <stdbool.h>
#include <string.h>

static inline void compat_copy_gep_flags(LLVMValueRef from, LLVMValueRef to) {
#if LLVM_VERSION_MAJOR >= 19
    LLVMGEPSetNoWrapFlags(to, LLVMGEPGetNoWrapFlags(from));
#else
    LLVMSetIsInBounds(to, LLVMIsInBounds(from));
#endif
}

/* An instruction with the opcode and flags of a binary constant expression. Only instructions have getters
 * for flags, but constants are unique, so making the expression again shows which it has.
 * LLVM 14 cannot build nuw together with nsw, nor a shift with flags. */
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
#if LLVM_VERSION_MAJOR < 22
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
#if LLVM_VERSION_MAJOR >= 19
        LLVMSetNUW(instruction, expression != wrapping[i].nsw(a, b));
#endif
        return instruction;
    }
#if LLVM_VERSION_MAJOR < 19
    if (opcode == LLVMSDiv && expression == LLVMConstExactSDiv(a, b))
        return LLVMBuildExactSDiv(builder, left, right, "");
    if (opcode == LLVMUDiv && expression == LLVMConstExactUDiv(a, b))
        return LLVMBuildExactUDiv(builder, left, right, "");
#endif
    return LLVMBuildBinOp(builder, opcode, left, right, "");
}

#define OLDEST_CODE_OBJECT_VERSION (LLVM_VERSION_MAJOR < 19 ? 3 : 4)
#define NEWEST_CODE_OBJECT_VERSION (LLVM_VERSION_MAJOR < 19 ? 4 : 6)
#define DEFAULT_CODE_OBJECT_VERSION (LLVM_VERSION_MAJOR < 19 ? 4 : LLVM_VERSION_MAJOR < 22 ? 5 : 6)

/* ---- Control flow ---- */

#if LLVM_VERSION_MAJOR >= 19
#define LOWER_SWITCH_PASS "lower-switch"
#define LOWER_INVOKE_PASS "lower-invoke"

static inline bool compat_is_musttail_call(LLVMValueRef value) {
    return LLVMIsACallInst(value) && LLVMGetTailCallKind(value) == LLVMTailCallKindMustTail;
}

/* At the very start: a phi must also come before the first instruction's debug records. */
static inline void compat_position_for_phi(LLVMBuilderRef builder, LLVMBasicBlockRef block) {
    LLVMPositionBuilderBeforeInstrAndDbgRecords(builder, LLVMGetFirstInstruction(block));
}
#else
#define LOWER_SWITCH_PASS "lowerswitch"
#define LOWER_INVOKE_PASS "lowerinvoke"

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

static inline void compat_position_for_phi(LLVMBuilderRef builder, LLVMBasicBlockRef block) {
    LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(block));
}
#endif
