/* The stage that stands for opt. */
#pragma once

#include "server/worker/compile/compilation.h"

/* Runs the passes, and returns what `writer` makes of the module. */
ExtBytes optimize(Compilation *c, ExtWriter writer);

/* The same with the legacy pass manager, for opt's old pass flags. */
ExtBytes optimize_with_legacy_manager(Compilation *c, ExtWriter writer);

/* Refuses a pipeline that would overflow LLVM's parser. It may be NULL. */
void optimize_check_depth(const char *field, const char *pipeline);
