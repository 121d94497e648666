#include "passes/cfg_edit.h"

#include "passes/cfg.h"

#include <llvm-c/DebugInfo.h>

char **cfg_block_labels(LLVMValueRef function) {
    GPtrArray *labels = g_ptr_array_new();
    unsigned number = 0;
    for (LLVMValueRef argument = LLVMGetFirstParam(function); argument; argument = LLVMGetNextParam(argument))
        number += !*ir_name(argument);
    FOR_EACH_BLOCK (block, function) {
        const char *name = ir_name(LLVMBasicBlockAsValue(block));
        if (!*name)
            g_ptr_array_add(labels, g_strdup_printf("%u", number++));
        else
            g_ptr_array_add(labels,
                            g_strdup_printf(name[strspn(name, "0123456789")] ? "%s" : "\"%s\"", name));
        FOR_EACH_INSTRUCTION (instruction, block)
            number += !*ir_name(instruction) && LLVMGetTypeKind(LLVMTypeOf(instruction)) != LLVMVoidTypeKind;
    }
    g_ptr_array_add(labels, NULL);
    return (char **)g_ptr_array_free(labels, false);
}

char *cfg_derived_name(LLVMValueRef value, const char *suffix) {
    return g_strconcat(ir_name(value), *ir_name(value) ? suffix : "", NULL);
}

const char *cfg_callee_name(LLVMValueRef instruction) {
    LLVMValueRef callee = ir_is_call(instruction) ? LLVMIsAFunction(LLVMGetCalledValue(instruction)) : NULL;
    return callee ? ir_name(callee) : "";
}

void cfg_move_instruction(LLVMBuilderRef builder, LLVMValueRef instruction) {
    g_autofree char *name = g_strdup(ir_name(instruction));
    LLVMInstructionRemoveFromParent(instruction);
    LLVMInsertIntoBuilderWithName(builder, instruction, name);
}

LLVMBasicBlockRef cfg_split_head(LLVMBasicBlockRef block, const char *suffix) {
    LLVMValueRef label = LLVMBasicBlockAsValue(block);
    g_autofree char *name = cfg_derived_name(label, suffix);
    LLVMBasicBlockRef head = LLVMInsertBasicBlockInContext(ir_context(label), block, name);
    g_autoptr(IrBuilder) builder = LLVMCreateBuilderInContext(ir_context(label));

    /* Replacing a block also renames it in its successors' phis. A second terminator hides the successors. */
    LLVMPositionBuilderAtEnd(builder, block);
    LLVMValueRef screen = LLVMBuildUnreachable(builder);
    LLVMReplaceAllUsesWith(label, LLVMBasicBlockAsValue(head));
    LLVMInstructionEraseFromParent(screen);

    LLVMPositionBuilderAtEnd(builder, head);
    while (LLVMIsAPHINode(LLVMGetFirstInstruction(block)))
        cfg_move_instruction(builder, LLVMGetFirstInstruction(block));
    return head;
}

/* Adds `change` to the count of a block, and returns what it was. */
static int tally(GHashTable *counts, LLVMBasicBlockRef block, int change) {
    int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, block));
    g_hash_table_insert(counts, block, GINT_TO_POINTER(count + change));
    return count;
}

static void rebuild_phi(LLVMBuilderRef builder, LLVMValueRef phi, GHashTable *edges) {
    g_autofree char *name = g_strdup(ir_name(phi));
    LLVMSetValueName2(phi, "", 0);
    LLVMPositionBuilderBefore(builder, phi);
    LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(phi));
    LLVMValueRef rebuilt = LLVMBuildPhi(builder, LLVMTypeOf(phi), name);
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMValueRef value = LLVMGetIncomingValue(phi, i);
        LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, i);
        if (tally(kept, from, 1) < tally(edges, from, 0))
            LLVMAddIncoming(rebuilt, &value, &from, 1);
    }
    LLVMReplaceAllUsesWith(phi, rebuilt);
}

void cfg_prune_phis(LLVMBasicBlockRef block) {
    LLVMValueRef label = LLVMBasicBlockAsValue(block);
    g_autoptr(GHashTable) edges = g_hash_table_new(NULL, NULL);
    unsigned edge_count = 0;
    FOR_EACH_USE (use, label)
        if (LLVMIsAInstruction(LLVMGetUser(use))) {
            tally(edges, LLVMGetInstructionParent(LLVMGetUser(use)), 1);
            edge_count++;
        }
    g_autoptr(IrBuilder) builder = LLVMCreateBuilderInContext(ir_context(label));
    for (LLVMValueRef phi = LLVMGetFirstInstruction(block), next; LLVMIsAPHINode(phi); phi = next) {
        next = LLVMGetNextInstruction(phi);
        if (LLVMCountIncoming(phi) == edge_count)
            continue;
        if (edge_count)
            rebuild_phi(builder, phi, edges);
        else
            LLVMReplaceAllUsesWith(phi, LLVMGetPoison(LLVMTypeOf(phi)));
        LLVMInstructionEraseFromParent(phi);
    }
}

static void empty_block(LLVMBasicBlockRef block) {
    for (LLVMValueRef instruction; (instruction = LLVMGetFirstInstruction(block));) {
        if (LLVMGetFirstUse(instruction))
            LLVMReplaceAllUsesWith(instruction, LLVMGetPoison(LLVMTypeOf(instruction)));
        LLVMInstructionEraseFromParent(instruction);
    }
    /* Debug records need an instruction to be freed with. */
    g_autoptr(IrBuilder) builder = LLVMCreateBuilderInContext(ir_context(LLVMBasicBlockAsValue(block)));
    LLVMPositionBuilderAtEnd(builder, block);
    LLVMBuildUnreachable(builder);
}

void cfg_remove_unreachable_blocks(LLVMValueRef function) {
    g_autoptr(Cfg) cfg = cfg_new(function);
    for (int i = 0; i < cfg->count; i++)
        if (!cfg_reachable(cfg, i))
            empty_block(cfg->blocks[i].ref);
    FOR_EACH_INDEX (block, cfg->preorder)
        cfg_prune_phis(cfg->blocks[block].ref);
    for (int i = 0; i < cfg->count; i++)
        if (!cfg_reachable(cfg, i))
            LLVMDeleteBasicBlock(cfg->blocks[i].ref);
}
