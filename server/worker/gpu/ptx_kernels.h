/* What PTX demands of a kernel, and LLVM does not check. */
#pragma once

#include "server/worker/ext/ext.h"

/* Reports each fault as an error. Returns whether some kernel has so many bytes of parameters that it needs
 * PTX 8.1. */
bool ptx_kernels_report(LLVMModuleRef module, ExtBytes ptx);
