/* Device libraries: links what a module needs of them, and hides it from other modules. */
#pragma once

#include "schema/job_protocol.h"
#include "schema/request.h"
#include "server/worker/ext/ext.h"

/* Each entry of `files` has no bytes unless the daemon sent that file. */
void link_libraries(const Request *request, LLVMModuleRef module, const ExtBytes files[LIBRARY_FILE_COUNT]);

/* The names of the libraries among `files` that this LLVM can read, as a JSON list. */
json_t *link_readable_libraries(const ExtBytes files[LIBRARY_FILE_COUNT]);

/* Calls `visit` for each function and variable that is used, is no intrinsic, and has no definition. */
void link_each_undefined(LLVMModuleRef module,
                         void (*visit)(void *user, LLVMValueRef global, const char *name), void *user);

/* The library that would define this symbol, or NULL. */
const char *link_library_defining(const char *symbol);
