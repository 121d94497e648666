/* The maths intrinsics for which NVPTX has no instruction. LLVM would crash on them. */
#pragma once

#include "server/worker/ext/ext.h"

/* Turns their calls into calls of libdevice's functions, which are declared as needed. */
void ptx_maths_call_libdevice(LLVMModuleRef module);

/* Reports an error for each that is still called. */
void ptx_maths_report(LLVMModuleRef module);
