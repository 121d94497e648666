/* What marks a GPU's kernels and its kinds of memory in a module. */
#pragma once

#include "passes/ir.h"

/* Address spaces, on which NVIDIA and AMD agree. */
enum { GPU_SHARED_SPACE = 3, GPU_CONSTANT_SPACE = 4 };

/* The value of a function's key in !nvvm.annotations, or 0. */
uint64_t kernel_annotation(LLVMValueRef function, const char *key);

/* By its calling convention, or by an annotation. */
bool function_is_kernel(LLVMValueRef function);
