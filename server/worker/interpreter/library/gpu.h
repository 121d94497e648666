/* Kernels of NVPTX and AMDGPU, on a small grid. Its blocks run in turn, and a block's threads from barrier to
 * barrier. */
#pragma once

#include "server/worker/interpreter/machine.h"

bool gpu_is_kernel(const Machine *m, LLVMValueRef function);

/* There are 2 blocks of 8 threads, unless the kernel asks for another size. */
void gpu_launch(Machine *m, Function *kernel, const Cell *arguments);

/* By its target, or without one by what it declares. */
bool gpu_suits_module(const Machine *m);
