/* The request's `kernel_attributes`. */
#pragma once

#include "passes/ir.h"
#include "schema/request.h"

/* Puts them on the module's kernels, in place of any of the same name. It refuses one that cannot be meant.
 */
void kernel_attributes_apply(const Request *request, LLVMModuleRef module);
