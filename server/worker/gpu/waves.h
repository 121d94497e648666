/* How many lanes an AMD GPU runs together: 32 or 64. */
#pragma once

#include "server/worker/ext/ext.h"

/* The size that a list of features turns on; 0 for none, and the sum for both. The list may be NULL. */
unsigned waves_named(const char *features);

const char *waves_feature(unsigned size);

unsigned waves_default(const char *cpu);
bool waves_are_possible(const char *cpu, unsigned size);

/* The size of all functions that the module defines, under -mcpu and -mattr, or 0 if they differ. */
unsigned waves_of_module(LLVMModuleRef module);

/* Refuses a function whose size the GPU cannot run, or that has another size than the request. */
void waves_check(LLVMModuleRef module);
