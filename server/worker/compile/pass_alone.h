/* How to ask for a pass that has just run, and for nothing else. */
#pragma once

#include "server/worker/compile/compilation.h"
#include "server/worker/trace/tracing.h"

/* Sets "pass" to its name, and "pass_pipelines" to the texts that may stand for it: LLVM tells a run's class,
 * but not its parameters. No pass may run afterwards; see plugin_names.h. */
void pass_alone_describe(const Compilation *c, const ExtPassRun *run, json_t *report);
