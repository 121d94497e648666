#include "passes/ssa.h"

#include "passes/cfg.h"
#include "passes/cfg_edit.h"

static bool is_swifterror_slot(LLVMValueRef instruction) {
    if (!LLVMIsAAllocaInst(instruction) ||
        LLVMGetTypeKind(LLVMGetAllocatedType(instruction)) != LLVMPointerTypeKind)
        return false;
    /* LLVM-C has no query for it. */
    char *text = LLVMPrintValueToString(instruction);
    bool found = strstr(text, "= alloca swifterror ");
    LLVMDisposeMessage(text);
    return found;
}

const char *ssa_merge_obstacle(LLVMValueRef instruction) {
    bool escapes = false;
    FOR_EACH_USE (use, instruction) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMGetInstructionParent(user) == LLVMGetInstructionParent(instruction))
            continue;
        escapes = true;
        if (LLVMIsAAllocaInst(instruction) && g_str_has_prefix(cfg_callee_name(user), "llvm.lifetime."))
            return "a dynamic alloca has a lifetime marker in another block, which cannot take a phi";
    }
    if (escapes && LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMTokenTypeKind)
        return "a token is used in another block, and tokens cannot pass through a phi";
    if (escapes && is_swifterror_slot(instruction))
        return "a swifterror alloca is used in another block, and cannot pass through a phi";
    return NULL;
}

/* All values have the same two defining blocks, so where they meet is worked out once for all of them. */
typedef struct {
    const Cfg *cfg;
    int original, copy;
    GHashTable *copies;
    int *source;         /* for each block, the one whose definition or phi holds at its end, or CFG_NONE */
    GHashTable **phis;   /* for each block, NULL or its new phis by original value */
    GPtrArray *unfilled; /* pairs of an original value and a phi that has no entries yet */
    LLVMBuilderRef builder;
    int current; /* the block whose debug records are being mapped */
} Merge;

static int *find_sources(const Cfg *cfg, int original, int copy) {
    g_autofree bool *meets = cfg_iterated_frontier(cfg, (CfgList){(int[]){original, copy}, 2});
    int *source = cfg_new_table(cfg);
    source[original] = original;
    source[copy] = copy;
    FOR_EACH_INDEX (block, cfg->preorder)
        if (block != 0 && source[block] == CFG_NONE)
            source[block] = meets[block] ? block : source[cfg->blocks[block].dominator];
    return source;
}

/* NULL where the value needs a phi that has not been made. */
static LLVMValueRef existing_value(const Merge *merge, LLVMValueRef value, int block) {
    int source = merge->source[block];
    if (source == CFG_NONE)
        return LLVMGetPoison(LLVMTypeOf(value));
    if (source == merge->original)
        return value;
    GHashTable *values = source == merge->copy ? merge->copies : merge->phis[source];
    return values ? g_hash_table_lookup(values, value) : NULL;
}

static LLVMValueRef value_in(Merge *merge, LLVMValueRef value, int block) {
    LLVMValueRef existing = existing_value(merge, value, block);
    if (existing)
        return existing;
    int source = merge->source[block];
    g_autofree char *name = cfg_derived_name(value, ".merged");
    compat_position_for_phi(merge->builder, merge->cfg->blocks[source].ref);
    LLVMSetCurrentDebugLocation2(merge->builder, NULL);
    LLVMValueRef phi = LLVMBuildPhi(merge->builder, LLVMTypeOf(value), name);
    if (!merge->phis[source])
        merge->phis[source] = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(merge->phis[source], value, phi);
    g_ptr_array_add(merge->unfilled, value);
    g_ptr_array_add(merge->unfilled, phi);
    return phi;
}

static void rewrite_operands(Merge *merge, LLVMValueRef user, int block) {
    for (int i = 0; i < LLVMGetNumOperands(user); i++) {
        LLVMValueRef operand = LLVMGetOperand(user, i);
        if (!g_hash_table_contains(merge->copies, operand))
            continue;
        int place = LLVMIsAPHINode(user) ? cfg_index(merge->cfg, LLVMGetIncomingBlock(user, i)) : block;
        /* No definition reaches a block that is never run, and there any operand is valid. */
        if (merge->source[place] != CFG_NONE)
            LLVMSetOperand(user, i, value_in(merge, operand, place));
    }
}

/* Filling one phi may call for more, which join the list. */
static void fill_phis(Merge *merge) {
    for (unsigned i = 0; i < merge->unfilled->len; i += 2) {
        LLVMValueRef value = merge->unfilled->pdata[i], phi = merge->unfilled->pdata[i + 1];
        int block = cfg_index(merge->cfg, LLVMGetInstructionParent(phi));
        FOR_EACH_INDEX (predecessor, merge->cfg->blocks[block].predecessors) {
            LLVMValueRef incoming = value_in(merge, value, predecessor);
            LLVMAddIncoming(phi, &incoming, &merge->cfg->blocks[predecessor].ref, 1);
        }
    }
}

/* Debug info must not change the code, so a record gets no phi of its own: its variable is optimised out. */
static LLVMValueRef map_debug_value(void *user, LLVMValueRef value) {
    const Merge *merge = user;
    if (!g_hash_table_contains(merge->copies, value))
        return value;
    LLVMValueRef existing = existing_value(merge, value, merge->current);
    return existing ? existing : LLVMGetPoison(LLVMTypeOf(value));
}

void ssa_merge_copies(const PassHost *host, LLVMBasicBlockRef original, LLVMBasicBlockRef copy,
                      GHashTable *copies) {
    LLVMValueRef function = LLVMGetBasicBlockParent(original);
    g_autoptr(Cfg) cfg = cfg_new(function);
    g_autofree int *source = find_sources(cfg, cfg_index(cfg, original), cfg_index(cfg, copy));
    g_autofree GHashTable **phis = g_new0(GHashTable *, cfg->count);
    g_autoptr(GPtrArray) unfilled = g_ptr_array_new();
    g_autoptr(IrBuilder) builder = LLVMCreateBuilderInContext(ir_context(function));
    Merge merge = {
        cfg, cfg_index(cfg, original), cfg_index(cfg, copy), copies, source, phis, unfilled, builder, 0};

    for (int block = 0; block < cfg->count; block++)
        FOR_EACH_INSTRUCTION (instruction, cfg->blocks[block].ref)
            rewrite_operands(&merge, instruction, block);
    fill_phis(&merge);
    for (merge.current = 0; merge.current < cfg->count; merge.current++)
        FOR_EACH_INSTRUCTION (instruction, cfg->blocks[merge.current].ref)
            host->map_debug_values(instruction, map_debug_value, &merge);
    for (int block = 0; block < cfg->count; block++)
        g_clear_pointer(&phis[block], g_hash_table_unref);
}
