/* Where LLVM 14, 19 and 22 differ for C code. Nothing else outside server/worker/ext/ tests the version. */
#pragma once

#include <llvm-c/Core.h>
#include <llvm/Config/llvm-config.h>
#include <stdbool.h>
#include <string.h>

/* Whether opt gives a module that has a triple and no data layout the layout of that target. */
#define OPT_INFERS_DATA_LAYOUT (LLVM_VERSION_MAJOR >= 19)

/* Whether it then asks the triple rather than a machine, so that -march and -nvptx-short-ptr have no say. */
#define OPT_TAKES_LAYOUT_FROM_TRIPLE (LLVM_VERSION_MAJOR >= 22)

/* Whether opt starts its pipeline with the verifier. */
#define OPT_VERIFIES_IN_PIPELINE (LLVM_VERSION_MAJOR < 19)

/* Whether opt gives old pass flags to the new pass manager, and has -enable-new-pm. */
#define OPT_TRANSLATES_PASS_FLAGS (LLVM_VERSION_MAJOR < 19)

/* Whether llc has -M and -output-asm-variant. */
#define LLC_HAS_PRINTER_OPTIONS (LLVM_VERSION_MAJOR >= 22)

/* Whether the parser turns !nvvm.annotations into calling conventions and attributes. */
#define PARSER_UPGRADES_NVVM_ANNOTATIONS (LLVM_VERSION_MAJOR >= 22)

/* Whether debug information is held in records beside the instructions, rather than in calls. */
#define HAS_DEBUG_RECORDS (LLVM_VERSION_MAJOR >= 19)

/* Whether a variable can be marked no_sanitize_address and the like. */
#define GLOBALS_HAVE_SANITIZER_FLAGS (LLVM_VERSION_MAJOR >= 19)

/* Whether machine code has call-frame-size, pcsections, mmra and cfi-type. */
#define MACHINE_CODE_HAS_EXTRA_MARKS (LLVM_VERSION_MAJOR >= 19)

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
