/* Records each pass that runs, and what it changed. It keeps the latest text of every function, so that a
 * step costs only the printing of the functions that the pass may have touched. */
#pragma once

#include "server/worker/ext/ext.h"

/* Before any pipeline is made. */
void trace_start(LLVMModuleRef module);

/* The module has been written and read again, and this is the new one. */
void trace_follow(LLVMModuleRef module);
