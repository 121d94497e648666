/* Device libraries: links what a module needs of them, and hides it from other modules. */
#pragma once

#include "schema/job_protocol.h"
#include "schema/request.h"
#include "server/worker/ext/ext.h"

/* Those of the request's `link` that the server has added to the job's files. */
void link_device_libraries(const Request *request, LLVMModuleRef module);

/* Has the linker keep all of a library's definitions, but for those that `earlier` has too. That may be NULL.
 */
void link_prepare_to_merge(LLVMModuleRef library, LLVMModuleRef earlier);

/* The first comes before any library is linked, and the second makes internal all that was defined since. */
GHashTable *link_note_definitions(LLVMModuleRef module);
void link_hide_all_but(LLVMModuleRef module, GHashTable *definitions);

/* Gives the functions that were defined since then IR_LIBRARY_MARK. */
void link_mark_all_but(LLVMModuleRef module, GHashTable *definitions);

/* The names of the libraries among the job's files that this LLVM can read, as a JSON list. */
json_t *link_readable_libraries(void);

typedef void GlobalVisitor(void *user, LLVMValueRef global, const char *name);

/* Calls `visit` for each function, variable and alias. */
void link_each_global(LLVMModuleRef module, GlobalVisitor *visit, void *user);

/* Calls it for each that is used, is no intrinsic that this LLVM knows, and has no definition. */
void link_each_undefined(LLVMModuleRef module, GlobalVisitor *visit, void *user);

/* The library that would define this symbol, or NULL. */
const char *link_library_defining(const char *symbol);
