/* Settles which GPU a module is compiled for, and in which version of its format. */
#pragma once

#include "schema/request.h"
#include "server/worker/ext/ext.h"

/* Refuses the fields that are for another target. */
void device_check_request(const Request *request, const char *triple);

/* True for output that is ready to load, for retarget, and for device libraries. */
bool device_needs_cpu(const Request *request, const char *triple, bool links_libraries);

/* Turns the request's GPU fields into LLVM's options and the module's flags. Where the CPU is needed, it also
 * takes that from the module or checks the request's against it. A contradiction ends the job in a refusal.
 * Returns whether target machines must be made anew. */
bool device_settle(const Request *request, LLVMModuleRef module, bool links_libraries);

/* What that settled, as fields of a request. */
const json_t *device_settled_target(void);

/* Such as 500 for version 5. */
unsigned device_code_object_version(const Request *request, LLVMModuleRef module);

/* Whether the kernels' hidden arguments lie as they did before version 5. */
bool device_has_old_hidden_arguments(const Request *request, LLVMModuleRef module);
