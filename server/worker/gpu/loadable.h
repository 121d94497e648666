/* The last steps of `ptx` and `hsaco`: what a driver could not load ends the job in an error that says why.
 */
#pragma once

#include "schema/request.h"
#include "server/worker/ext/ext.h"

/* One comes before code generation, and the other after. */
void loadable_prepare_ptx(LLVMModuleRef module);
ExtBytes loadable_finish_ptx(const Request *request, LLVMModuleRef module, ExtBytes ptx);

ExtBytes loadable_link_code_object(LLVMModuleRef module, ExtBytes object);
