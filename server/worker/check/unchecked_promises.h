/* Promises that the interpreter does not check. comparison_drop_unchecked_promises takes them out. */
#pragma once

#include <llvm-c/Core.h>
#include <stdbool.h>

/* Whether metadata promises that some accesses do not overlap, or that some memory does not change. */
bool unchecked_promises_concern_aliases(LLVMModuleRef module);
