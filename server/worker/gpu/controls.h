/* Device libraries ask how they are compiled: ROCm's through constants, libdevice through __nvvm_reflect. */
#pragma once

#include "schema/request.h"
#include "server/worker/ext/ext.h"

/* Defines the __oclc_* constants that the module uses and lacks. Making them here serves GPUs that are newer
 * than the installed library's own control files. */
void controls_define_for_rocm(const Request *request, LLVMModuleRef module);

/* Answers the questions about precision. LLVM answers the others, and would say no to these. */
void controls_answer_libdevice(const Request *request, LLVMModuleRef module);
