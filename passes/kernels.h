/* Which functions of a module are GPU kernels. */
#pragma once

#include "passes/ir.h"

/* The value of a function's key in !nvvm.annotations, or 0. */
uint64_t kernel_annotation(LLVMValueRef function, const char *key);

/* By its calling convention, or by an annotation. */
bool function_is_kernel(LLVMValueRef function);
