/* Restores SSA form after a block has been duplicated. */
#pragma once

#include "passes/ir.h"
#include "passes/pass.h"

/* Why no phi can stand in for `instruction` where another block uses it, or NULL if one can. */
const char *ssa_merge_obstacle(LLVMValueRef instruction);

/* `copies` maps each instruction of `original` to its twin in `copy`, and the edges are final. Every operand
 * and debug record that names an original gets the value that reaches it, with phis only where both do. */
void ssa_merge_copies(const PassHost *host, LLVMBasicBlockRef original, LLVMBasicBlockRef copy,
                      GHashTable *copies);
