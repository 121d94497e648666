/* The last step of `ptx` and `hsaco`: what a driver could not load ends the job in an error that says why. */
#pragma once

#include "server/worker/ext/ext.h"

void loadable_check_ptx(LLVMModuleRef module, ExtBytes ptx);
ExtBytes loadable_link_code_object(LLVMModuleRef module, ExtBytes object);
