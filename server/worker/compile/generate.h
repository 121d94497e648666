/* The stage that stands for llc, and what makes its output loadable. */
#pragma once

#include "server/worker/compile/compilation.h"

/* Refuses a request whose input, options and kind of output do not go together. */
void generate_check_request(const Compilation *c);

/* What llc does to a module before its passes. Returns its machine. */
LLVMTargetMachineRef generate_apply_flags(Compilation *c, LLVMModuleRef module);

ExtBytes generate_code(Compilation *c);
