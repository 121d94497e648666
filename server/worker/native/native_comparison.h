/* Whether machine code does what the interpreter does with the IR that it was made from. */
#pragma once

#include "server/worker/check/comparison.h"
#include "server/worker/native/loaded_code.h"

/* Needs the job's runner. `llvm_args` may be NULL. If the code cannot be loaded, `why_not` says so. */
Comparison compare_with_machine_code(LLVMModuleRef module, const MachineCode *code, char *const *llvm_args,
                                     const CompareOptions *options, char **why_not);
