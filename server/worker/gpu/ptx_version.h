/* Versions of PTX. As a number, 7.5 is 75. */
#pragma once

#include "schema/request.h"
#include "server/worker/ext/ext.h"

/* The one that LLVM writes for this GPU when none is named. */
unsigned ptx_version_lowest(const char *triple, const char *cpu);

/* The feature, such as "+ptx75", for the request's version or else the module's. NULL leaves it to LLVM. */
char *ptx_version_feature(const Request *request, LLVMModuleRef module);

/* Ends the job in an error if LLVM wrote another version than the request pins. */
void ptx_version_check(const Request *request, ExtBytes ptx);

/* The PTX with its version raised to `needed`, for the sake of `what`. A pinned version that is too low ends
 * the job in an error. */
ExtBytes ptx_version_raise(const Request *request, ExtBytes ptx, unsigned needed, const char *what);
