/* Settles which GPU a module is compiled for, and in which version of its format. */
#pragma once

#include "schema/request.h"
#include "server/worker/ext/ext.h"

/* Refuses the fields that are for another target. */
void device_check_request(const Request *request, const char *triple);

/* Turns the request's GPU fields into LLVM's options and the module's flags. For output that is ready to
 * load, and for device libraries, it also takes the CPU from the module or checks the request's against it. A
 * contradiction ends the job in a refusal. Returns whether target machines must be made anew. */
bool device_settle(const Request *request, LLVMModuleRef module, bool links_libraries);

/* Such as 500 for version 5. */
unsigned device_code_object_version(const Request *request, LLVMModuleRef module);

/* Whether the kernels' hidden arguments lie as they did before version 5. */
bool device_has_old_hidden_arguments(const Request *request, LLVMModuleRef module);
