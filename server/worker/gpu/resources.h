/* The registers and memory that each AMDGPU kernel takes, for "resources" in reports.kernels. */
#pragma once

#include "server/worker/ext/ext.h"

/* Call it before code generation. */
void resources_watch(LLVMModuleRef module);

/* Call it after, with the assembly or the object. */
void resources_report(LLVMModuleRef module, ExtBytes output, bool is_object);
