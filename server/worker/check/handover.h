/* How values are handed to code that the passes did not see, and which so cannot follow a change. */
#pragma once

#include "passes/ir.h"

/* A function, and one call of it. */
typedef struct {
    LLVMValueRef function;
    LLVMValueRef call; /* NULL for its entry */
} Handover;

/* The calling convention, and the attributes that place or widen the result and the `count` arguments. */
bool handovers_are_alike(Handover before, Handover after, unsigned count);
