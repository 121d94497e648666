/* The limits that ptxas and the driver put on a module's static memory. */
#pragma once

#include "server/worker/ext/ext.h"

/* Reports an error for too much constant memory, and for each kernel with too much shared memory. */
void ptx_memory_report(LLVMModuleRef module);
