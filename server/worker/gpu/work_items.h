/* libclc's build for HSA reads a kernel's hidden arguments where Mesa puts them, which is wrong for every
 * version of code objects. */
#pragma once

#include "schema/request.h"
#include "server/worker/ext/ext.h"

/* Before libclc is linked, defines those of its faulty functions that the module needs. */
void work_items_define(const Request *request, LLVMModuleRef module);

/* Ends the job in an error if this function of libclc reads hidden arguments. */
void work_items_check(LLVMValueRef function);
