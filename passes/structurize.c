/* LLVM's structurizecfg silently assumes a function of two-way branches and natural loops, in which every
 * block is reachable and leads to one exit. This pass makes that true first. */
#include "passes/cfg.h"
#include "passes/cfg_edit.h"
#include "passes/registry.h"
#include "passes/ssa.h"

#include <llvm-c/DebugInfo.h>

static LLVMValueRef terminator_of(const Cfg *cfg, int block) {
    return LLVMGetBasicBlockTerminator(cfg->blocks[block].ref);
}

/* ---- Exits ---- */

static void mark_ancestors(const Cfg *cfg, int start, bool *marked, int *pending) {
    int pending_count = 0;
    marked[pending[pending_count++] = start] = true;
    while (pending_count) {
        int block = pending[--pending_count];
        FOR_EACH_INDEX (predecessor, cfg->blocks[block].predecessors)
            if (!marked[predecessor])
                marked[pending[pending_count++] = predecessor] = true;
    }
}

/* The blocks without successors, and then one block of each endless loop. */
static GArray *find_ends(const Cfg *cfg) {
    GArray *ends = g_array_new(false, false, sizeof(int));
    g_autofree bool *leads_to_end = g_new0(bool, cfg->count);
    g_autofree int *pending = cfg_new_table(cfg);
    FOR_EACH_INDEX (block, cfg->preorder)
        if (cfg->blocks[block].successors.count == 0) {
            g_array_append_val(ends, block);
            mark_ancestors(cfg, block, leads_to_end, pending);
        }
    for (int i = cfg->reverse_post_order.count - 1; i >= 0; i--) {
        int block = cfg->reverse_post_order.items[i];
        if (!leads_to_end[block]) {
            g_array_append_val(ends, block);
            mark_ancestors(cfg, block, leads_to_end, pending);
        }
    }
    return ends;
}

static bool has_one_exit(const Cfg *cfg) {
    g_autoptr(GArray) ends = find_ends(cfg);
    return ends->len == 1 && cfg->blocks[g_array_index(ends, int, 0)].successors.count == 0;
}

static void replace_by_jump(LLVMBuilderRef builder, LLVMValueRef terminator, LLVMBasicBlockRef target) {
    LLVMPositionBuilderAtEnd(builder, LLVMGetInstructionParent(terminator));
    LLVMValueRef jump = LLVMBuildBr(builder, target);
    LLVMInstructionSetDebugLoc(jump, LLVMInstructionGetDebugLoc(terminator));
    unsigned loop = LLVMGetMDKindIDInContext(ir_context(jump), "llvm.loop", strlen("llvm.loop"));
    LLVMSetMetadata(jump, loop, LLVMGetMetadata(terminator, loop));
    LLVMInstructionEraseFromParent(terminator);
}

/* `unreachable` becomes a return of poison, and an endless loop gets a way out that is never taken. */
static void lead_to_exit(LLVMBuilderRef builder, LLVMBasicBlockRef block, LLVMBasicBlockRef exit) {
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
    LLVMValueRef result = LLVMIsAPHINode(LLVMGetFirstInstruction(exit)), value = NULL;
    if (result)
        value =
            LLVMIsAReturnInst(terminator) ? LLVMGetOperand(terminator, 0) : LLVMGetPoison(LLVMTypeOf(result));
    LLVMBasicBlockRef from = block;
    if (LLVMGetNumSuccessors(terminator) == 0) {
        replace_by_jump(builder, terminator, exit);
    } else {
        from = cfg_split_head(block, ".endless");
        LLVMPositionBuilderAtEnd(builder, from);
        LLVMBuildCondBr(builder, LLVMConstAllOnes(LLVMInt1TypeInContext(ir_context(terminator))), block,
                        exit);
    }
    if (result)
        LLVMAddIncoming(result, &value, &from, 1);
}

static void unify_exits(LLVMValueRef function) {
    g_autoptr(Cfg) cfg = cfg_new(function);
    if (has_one_exit(cfg))
        return;
    g_autoptr(IrBuilder) builder = LLVMCreateBuilderInContext(ir_context(function));
    LLVMBasicBlockRef exit = LLVMAppendBasicBlockInContext(ir_context(function), function, "unified.exit");
    LLVMTypeRef type = LLVMGetReturnType(LLVMGlobalGetValueType(function));
    LLVMPositionBuilderAtEnd(builder, exit);
    if (LLVMGetTypeKind(type) == LLVMVoidTypeKind)
        LLVMBuildRetVoid(builder);
    else
        LLVMBuildRet(builder, LLVMBuildPhi(builder, type, "unified.result"));
    g_autoptr(GArray) ends = find_ends(cfg);
    for (unsigned i = 0; i < ends->len; i++)
        lead_to_exit(builder, cfg->blocks[g_array_index(ends, int, i)].ref, exit);
}

/* ---- What has no structured form ---- */

static const char *terminator_obstacle(LLVMValueRef terminator) {
    switch (LLVMGetInstructionOpcode(terminator)) {
    case LLVMBr:
    case LLVMSwitch:
    case LLVMRet:
    case LLVMUnreachable:
        return NULL;
    case LLVMIndirectBr:
        return "the edges of an indirectbr cannot be rerouted";
    case LLVMCallBr:
        return "the edges of a callbr cannot be rerouted";
    default:
        return "the edges of exception handling cannot be rerouted";
    }
}

static const char *instruction_obstacle(LLVMValueRef instruction, bool in_entry, bool one_exit) {
    const char *callee = cfg_callee_name(instruction);
    if (!one_exit &&
        (compat_is_musttail_call(instruction) || g_str_has_prefix(callee, "llvm.experimental.deoptimize")))
        return "a musttail or deoptimize call must keep its own ret, so the exits cannot be merged";
    if (g_str_has_prefix(callee, "llvm.experimental.convergence.loop"))
        return "a convergence token is tied to a loop's header, which may change";
    /* The entry goes on dominating everything, so its values need no phi. */
    const char *obstacle = in_entry ? NULL : ssa_merge_obstacle(instruction);
    return obstacle || !LLVMIsATerminatorInst(instruction) ? obstacle : terminator_obstacle(instruction);
}

static bool declines(const PassRun *run, LLVMValueRef function) {
    g_autoptr(Cfg) cfg = cfg_new(function);
    bool one_exit = has_one_exit(cfg);
    FOR_EACH_INDEX (block, cfg->preorder)
        FOR_EACH_INSTRUCTION (instruction, cfg->blocks[block].ref) {
            const char *obstacle = instruction_obstacle(instruction, block == 0, one_exit);
            if (!obstacle)
                continue;
            const char *hint =
                LLVMIsAInvokeInst(instruction) ? "if nothing throws, run " LOWER_INVOKE_PASS " first" : NULL;
            pass_diagnose(run, LLVMDSError, instruction, hint, "cannot structurize '%s': %s",
                          ir_name(function), obstacle);
            return true;
        }
    return false;
}

/* ---- The steps ---- */

/* LLVM's passes mend one phi entry for each predecessor, so `br i1 %c, label %a, label %a` must go. */
static void fold_repeated_edges(LLVMValueRef function) {
    g_autoptr(IrBuilder) builder = LLVMCreateBuilderInContext(ir_context(function));
    FOR_EACH_BLOCK (block, function) {
        LLVMValueRef branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(block));
        if (branch && LLVMIsConditional(branch) && LLVMGetSuccessor(branch, 0) == LLVMGetSuccessor(branch, 1))
            replace_by_jump(builder, branch, LLVMGetSuccessor(branch, 0));
    }
    FOR_EACH_BLOCK (block, function)
        cfg_prune_phis(block);
}

static bool is_reducible(const Cfg *cfg) {
    g_autofree int *cycle = cfg_irreducible_cycles(cfg);
    FOR_EACH_INDEX (block, cfg->preorder)
        if (cycle[block] != CFG_NONE)
            return false;
    return true;
}

/* When fix-irreducible reroutes one edge of a branch, it also takes the phi entries of the other edge. */
static void isolate_edges_into_cycles(const PassRun *run, LLVMValueRef function) {
    g_autoptr(Cfg) cfg = cfg_new(function);
    if (!is_reducible(cfg))
        run->host->run_llvm_passes(function, "break-crit-edges");
}

/* What the next of LLVM's passes cannot take, or NULL. Options such as -opt-bisect-limit may skip a step. */
static const char *unmet_need(LLVMValueRef function, bool needs_natural_loops) {
    g_autoptr(Cfg) cfg = cfg_new(function);
    FOR_EACH_INDEX (block, cfg->preorder)
        if (LLVMIsASwitchInst(terminator_of(cfg, block)))
            return "a switch";
    if (needs_natural_loops && !is_reducible(cfg))
        return "an irreducible cycle";
    return has_one_exit(cfg) ? NULL : "several exits";
}

static void run_steps(const PassRun *run, LLVMValueRef function) {
    static const char *const steps[] = {LOWER_SWITCH_PASS, "fix-irreducible", "unify-loop-exits",
                                        "structurizecfg"};
    cfg_remove_unreachable_blocks(function);
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        run->host->run_llvm_passes(function, steps[i]);
        cfg_remove_unreachable_blocks(function);
        fold_repeated_edges(function);
        unify_exits(function);
        isolate_edges_into_cycles(run, function);
        const char *left = unmet_need(function, i > 0);
        if (left) {
            pass_diagnose(run, LLVMDSError, function, NULL, "cannot structurize '%s': LLVM's %s left %s",
                          ir_name(function), steps[i], left);
            return;
        }
    }
}

static bool structurize(const PassRun *run, LLVMValueRef function) {
    if (LLVMCountBasicBlocks(function) == 1 || declines(run, function))
        return false;
    unsigned kind = ir_attribute_kind("optnone");
    LLVMAttributeRef optnone = LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, kind);
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, kind);
    run_steps(run, function);
    if (optnone)
        LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, optnone);
    return true;
}

const Pass structurize_pass = {
    .name = "structurize",
    .summary = "Gives control flow the structured form that AMDGPU needs",
    .run_on_function = structurize,
};
