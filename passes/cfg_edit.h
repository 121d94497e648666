/* Changes to blocks and phis that LLVM-C has no call for, and the labels that users know blocks by. */
#pragma once

#include "passes/ir.h"

/* Each block's name or the number that LLVM prints for it, in layout order. A name that is all digits is
 * quoted, as in the IR. Free the list with g_strfreev. */
char **cfg_block_labels(LLVMValueRef function);

/* The name of `value` with `suffix`, or "" for an unnamed value. Free it with g_free. */
char *cfg_derived_name(LLVMValueRef value, const char *suffix);

/* The name of the function that `instruction` calls; "" for an indirect call or another instruction. */
const char *cfg_callee_name(LLVMValueRef instruction);

/* Moves an instruction to the builder's position. Its debug records stay behind. */
void cfg_move_instruction(LLVMBuilderRef builder, LLVMValueRef instruction);

/* Puts a block in front of `block` that takes over its predecessors, address and phis. The caller ends it. */
LLVMBasicBlockRef cfg_split_head(LLVMBasicBlockRef block, const char *suffix);

/* Drops the entries of the block's phis whose edges are gone. The phis are replaced by new ones. */
void cfg_prune_phis(LLVMBasicBlockRef block);

void cfg_remove_unreachable_blocks(LLVMValueRef function);
