/* Promises that the interpreter does not check. */
#pragma once

#include <llvm-c/Core.h>
#include <stdbool.h>

/* Whether metadata promises that some accesses do not overlap, or that some memory does not change. */
bool unchecked_promises_concern_aliases(LLVMModuleRef module);

/* The interpreter cannot check some promises, such as !tbaa. If a miscompile goes away once this has taken
 * them from the input, the input may be what is wrong. Returns their names, or NULL if it had none. */
char *unchecked_promises_drop(LLVMModuleRef module);
