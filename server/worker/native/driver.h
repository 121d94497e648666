/* A driver is a module that repeats one try of a check without irmill: it has the try's memory, defines the
 * functions that were only declared, makes the call, and prints all that the caller may rely on. */
#pragma once

#include "server/worker/check/comparison.h"

/* For the first try that the options ask for. Its entry is main, or CHECK_WRAPPED_MAIN if the module has that
 * name already. NULL, with `why_not`, if there can be none. */
LLVMModuleRef driver_make(LLVMModuleRef module, const CompareOptions *options, const char **entry,
                          char **why_not);
