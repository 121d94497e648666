/* Records each pass that runs, and what it changed. It keeps the latest text of every function, so that a
 * step costs only the printing of the functions that the pass may have touched. */
#pragma once

#include "server/worker/ext/ext.h"

/* Before any pipeline is made. */
void trace_start(LLVMModuleRef module);

/* Sends what is held back; nothing, if there is no trace. With `running`, that pass becomes a last,
 * unfinished step, and the heap is not used. */
void trace_finish(const ExtRunningPass *running);

/* The module has been written and read again, and this is the new one. */
void trace_follow(LLVMModuleRef module);
