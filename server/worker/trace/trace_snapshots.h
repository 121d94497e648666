/* The latest text of every function and variable of a traced module, and what has changed since the last
 * step. Looking at some functions takes a time that does not grow with the module. */
#pragma once

#include "server/worker/trace/tracing.h"

void trace_snapshots_start(LLVMModuleRef module);

/* Goes on with another module, whose functions and variables take the place of those of the same names. */
void trace_snapshots_follow(LLVMModuleRef module);

/* Looks at what a pass was given, and at what it may have changed on the way. */
void trace_snapshots_look_after(const ExtPassRun *run);

/* Looks at what a pass is about to be given, unless the last step has just done so. */
void trace_snapshots_look_before(const ExtPassRun *run);

/* The texts of all that was found changed. Both are empty if nothing was. */
ExtBytes trace_snapshots_before(void);
ExtBytes trace_snapshots_after(void);
void trace_snapshots_forget_changes(void);

/* Empty for a name that is not known. It does not use the heap. */
ExtBytes trace_snapshots_text_of(const char *name);
