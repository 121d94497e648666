/* Moves a module that a front end has compiled for one GPU to another of the same maker. */
#pragma once

#include "server/worker/ext/ext.h"

/* Rewrites the functions' attributes for -mcpu. What cannot move ends the job in a refusal. */
void retarget_module(LLVMModuleRef module, const char *triple);

/* Only the code generator knows which intrinsics a GPU has. From here on, its giving up on one is a refusal
 * too, if any function has moved. */
void retarget_watch_codegen(void);
