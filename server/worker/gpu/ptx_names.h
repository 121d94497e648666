/* PTX allows fewer names than IR does. */
#pragma once

#include "server/worker/ext/ext.h"

/* Renames what only the module refers to. A name by which a program would ask the driver for something is
 * reported as an error instead. */
void ptx_names_make_valid(LLVMModuleRef module);
