/* The values of constants, and the objects of globals. */
#pragma once

#include "server/worker/interpreter/steps.h"

/* `fill_declared` gives their contents to the variables that another module defines. */
void constants_make_globals(Machine *m, void (*fill_declared)(Machine *m, Object *object));

/* Adds the constant's cells to the source's. */
Operand constant_operand(OperandSource *source, LLVMValueRef constant);

static inline bool global_is_local(LLVMValueRef global) {
    return LLVMGetLinkage(global) == LLVMInternalLinkage || LLVMGetLinkage(global) == LLVMPrivateLinkage;
}

/* Whether it is a variable of which each block of a GPU's grid has its own. */
bool global_is_shared(const Machine *m, LLVMValueRef global);
