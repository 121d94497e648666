/* Static allocas: those of a fixed size in the entry block, which become part of the stack frame. */
#pragma once

#include "passes/ir.h"

/* Whether this is an alloca that would be static in the entry block. One marked `inalloca` never is. */
bool alloca_has_fixed_size(LLVMValueRef instruction);

/* Moves the static allocas to the top of the entry block, and returns the first instruction after them. */
LLVMValueRef allocas_gather(LLVMBuilderRef builder, LLVMValueRef function);
