/* The stage that stands for opt. */
#pragma once

#include "server/worker/compile/compilation.h"

/* Runs the passes, and returns what `writer` makes of the module. */
ExtBytes optimize(Compilation *c, ExtWriter writer);

/* The same with the legacy pass manager, for opt's old pass flags. */
ExtBytes optimize_with_legacy_manager(Compilation *c, ExtWriter writer);

/* Runs the passes, if opt has any part in the request, and leaves the module as llc reads it. */
void optimize_before_llc(Compilation *c);

/* Refuses a pipeline that would overflow LLVM's parser. It may be NULL. */
void optimize_check_depth(const char *field, const char *pipeline);

/* Whether the request has any pass. */
bool optimize_has_work(const Compilation *c);

/* Writes the request's options into a module's functions, as the two above do first. */
void optimize_apply_flags(const Compilation *c, LLVMModuleRef module);
