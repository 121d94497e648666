/* The verifier, before and after the passes. Either function ends the job if the module is not valid. */
#pragma once

#include "server/worker/drivers/drivers.h"

/* Invalid input is the user's error. `source` is what the module was parsed from, for pointing at a line. */
void verify_input(LLVMModuleRef module, ExtBytes source, const char *name, const ExtToolFlags *flags);

/* Invalid output is a pass's bug. */
void verify_output(LLVMModuleRef module);
