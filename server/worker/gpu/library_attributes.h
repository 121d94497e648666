/* A device library is built without the options of its users. As clang does, its functions get those that the
 * module's own have, without which they would not be inlined, or would handle denormals in another way. */
#pragma once

#include "schema/request.h"
#include "server/worker/ext/ext.h"

/* `own` is the set of what the module defined before the libraries were linked. */
void library_attributes_copy(const Request *request, LLVMModuleRef module, GHashTable *own);

/* Whether every function that the module defines flushes denormals of 32 bits. */
bool library_attributes_flush_denormals(const Request *request, LLVMModuleRef module);
