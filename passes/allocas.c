#include "passes/allocas.h"

#include <llvm-c/DebugInfo.h>

/* LLVM-C shows the mark only in print. Printing numbers the whole module, so a copy gets a module of its own.
 */
static bool is_inalloca(LLVMValueRef instruction) {
    LLVMContextRef context = ir_context(instruction);
    LLVMModuleRef scratch = LLVMModuleCreateWithNameInContext("", context);
    LLVMValueRef function =
        LLVMAddFunction(scratch, "f", LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false));
    g_autoptr(IrBuilder) builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, ""));
    LLVMValueRef copy = LLVMInstructionClone(instruction);
    LLVMInstructionSetDebugLoc(copy, NULL);
    LLVMInsertIntoBuilder(builder, copy);
    char *text = LLVMPrintValueToString(copy);
    bool marked = strstr(text, " = alloca inalloca ");
    LLVMDisposeMessage(text);
    LLVMDisposeModule(scratch);
    return marked;
}

bool alloca_has_fixed_size(LLVMValueRef instruction) {
    return LLVMIsAAllocaInst(instruction) && LLVMIsAConstantInt(LLVMGetOperand(instruction, 0)) &&
           !is_inalloca(instruction);
}

LLVMValueRef allocas_gather(LLVMBuilderRef builder, LLVMValueRef function) {
    LLVMValueRef first_other = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function));
    while (alloca_has_fixed_size(first_other))
        first_other = LLVMGetNextInstruction(first_other);
    LLVMPositionBuilderBefore(builder, first_other);
    LLVMSetCurrentDebugLocation2(builder, NULL);
    for (LLVMValueRef instruction = first_other, next = NULL; instruction; instruction = next) {
        next = LLVMGetNextInstruction(instruction);
        if (!alloca_has_fixed_size(instruction))
            continue;
        g_autofree char *name = g_strdup(ir_name(instruction));
        LLVMInstructionRemoveFromParent(instruction);
        LLVMInsertIntoBuilderWithName(builder, instruction, name);
    }
    return first_other;
}
