#include "passes/cfg_edit.h"
#include "passes/registry.h"
#include "passes/ssa.h"
#include "support/nearest.h"

enum { FUNCTION, BLOCK, PRED };

/* ---- Finding what the parameters name ---- */

static LLVMValueRef find_function(const PassRun *run, LLVMModuleRef module) {
    const char *name = run->arguments[FUNCTION];
    LLVMValueRef function = LLVMGetNamedFunction(module, name);
    if (function && !LLVMIsDeclaration(function))
        return function;
    Nearest nearest = {.typed = name};
    FOR_EACH_FUNCTION (candidate, module)
        if (!LLVMIsDeclaration(candidate) && *ir_name(candidate))
            nearest_consider(&nearest, ir_name(candidate));
    g_autofree char *hint = nearest_hint(&nearest);
    pass_diagnose(run, LLVMDSError, NULL, hint, "the module %s function '%s'",
                  function ? "only declares the" : "has no", name);
    return NULL;
}

static LLVMBasicBlockRef find_block(const PassRun *run, LLVMValueRef function, const char *name) {
    g_auto(GStrv) labels = cfg_block_labels(function);
    char **label = labels;
    FOR_EACH_BLOCK (block, function)
        if (strcmp(*label++, name) == 0)
            return block;
    g_autofree char *hint = nearest_hint_among(name, (const char *const *)labels);
    pass_diagnose(run, LLVMDSError, function, hint, "'%s' has no block '%s'", ir_name(function), name);
    return NULL;
}

/* ---- What cannot be cloned ---- */

static bool is_static_alloca(LLVMValueRef instruction) {
    return LLVMIsAAllocaInst(instruction) && LLVMIsAConstantInt(LLVMGetOperand(instruction, 0)) &&
           !LLVMGetPreviousBasicBlock(LLVMGetInstructionParent(instruction));
}

/* Without `pred`, these stay single, in the block that tests the flag. */
static bool stays_in_head(LLVMValueRef instruction) {
    return is_static_alloca(instruction) || LLVMIsALandingPadInst(instruction) ||
           LLVMIsAFuncletPadInst(instruction);
}

static bool call_has_attribute(LLVMValueRef call, const char *name) {
    LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
    return LLVMGetCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, ir_attribute_kind(name)) ||
           (callee && ir_has_attribute(callee, name));
}

static bool calls(LLVMValueRef call, const char *name) {
    return strcmp(cfg_callee_name(call), name) == 0;
}

/* coro-early marks some of these noduplicate, but a front end's output has not been through it. */
static const char *coroutine_obstacle(LLVMValueRef call) {
    if (calls(call, "llvm.coro.suspend") && !LLVMIsNull(LLVMGetOperand(call, 1)))
        return "it has a coroutine's final suspend, which must stay single";
    /* A coroutine may have many ends that unwind. */
    if ((calls(call, "llvm.coro.end") && LLVMIsNull(LLVMGetOperand(call, 1))) ||
        calls(call, "llvm.coro.end.async"))
        return "it has a coroutine's end, which must stay single";
    LLVMValueRef save = calls(call, "llvm.coro.suspend") ? LLVMIsAInstruction(LLVMGetOperand(call, 0)) : NULL;
    if (save && LLVMGetInstructionParent(save) != LLVMGetInstructionParent(call))
        return "it has a suspend whose llvm.coro.save is in another block, and two suspends cannot share one";
    return NULL;
}

static const char *call_obstacle(LLVMValueRef call, bool for_edge) {
    /* The starts of their names. LLVM expects one of each for a function, a pad or a slot. */
    static const char *const unique[] = {
        "llvm.localescape",
        "llvm.experimental.convergence.",
        "llvm.call.preallocated.",
        "llvm.callbr.landingpad",
        "llvm.coro.id",
        "llvm.coro.begin",
        "llvm.coro.async.resume",
        "llvm.coro.suspend.async",
        "llvm.gcroot",
        "llvm.stackprotector",
        "llvm.eh.sjlj.functioncontext",
        "llvm.eh.sjlj.setup.dispatch",
        "llvm.x86.seh.ehregnode",
        "llvm.x86.seh.ehguard",
        "llvm.wasm.get.exception",
        "llvm.wasm.get.ehselector",
        "llvm.amdgcn.init.exec",
        "llvm.amdgcn.init.whole.wave",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(unique); i++)
        if (g_str_has_prefix(cfg_callee_name(call), unique[i]))
            return "it calls an intrinsic that must stay single and in its place";
    for (int i = 0; i < LLVMGetNumOperands(call); i++)
        if (g_str_has_prefix(cfg_callee_name(LLVMGetOperand(call, i)), "llvm.call.preallocated.setup"))
            return "it has a call with preallocated arguments, which must stay single";
    if (call_has_attribute(call, "noduplicate"))
        return "it has a noduplicate call";
    /* All threads read the same flag, but they may come along different edges. */
    if (for_edge && call_has_attribute(call, "convergent"))
        return "it has a convergent call, which threads from different edges would no longer reach together";
    if (for_edge && g_str_has_prefix(cfg_callee_name(call), "llvm.experimental.noalias.scope.decl"))
        return "it declares a noalias scope, which the two blocks must not share";
    return coroutine_obstacle(call);
}

static const char *instruction_obstacle(LLVMValueRef instruction, bool for_edge) {
    if (LLVMGetInstructionOpcode(instruction) == LLVMCatchSwitch)
        return "it is a catchswitch, whose handlers belong to it alone";
    if (for_edge && LLVMIsAFuncletPadInst(instruction))
        return "it starts a funclet, which must stay single";
    if (for_edge && LLVMIsALandingPadInst(instruction) &&
        LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMTokenTypeKind)
        return "it is the landing pad of a statepoint, which must keep its one invoke";
    if (!for_edge && stays_in_head(instruction))
        return NULL;
    const char *obstacle = ir_is_call(instruction) ? call_obstacle(instruction, for_edge) : NULL;
    return obstacle ? obstacle : ssa_merge_obstacle(instruction);
}

static const char *edge_obstacle(LLVMBasicBlockRef pred, LLVMBasicBlockRef block) {
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(pred);
    bool leads_there = false;
    for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator); i++)
        leads_there |= LLVMGetSuccessor(terminator, i) == block;
    if (!leads_there)
        return "pred is not one of its predecessors";
    if (LLVMIsAIndirectBrInst(terminator) || LLVMIsACallBrInst(terminator))
        return "pred ends in indirectbr or callbr, which jump to an address, so the edge cannot move";
    return NULL;
}

static bool declines(const PassRun *run, LLVMBasicBlockRef block, LLVMBasicBlockRef pred) {
    LLVMValueRef where = LLVMGetBasicBlockParent(block);
    const char *obstacle = pred ? edge_obstacle(pred, block) : NULL;
    if (!pred && ir_has_attribute(where, "naked"))
        obstacle = "a naked function cannot test a flag";
    FOR_EACH_INSTRUCTION (instruction, block)
        if (!obstacle && (obstacle = instruction_obstacle(instruction, pred != NULL)))
            where = instruction;
    if (obstacle)
        pass_diagnose(run, LLVMDSError, where, NULL, "cannot clone block '%s': %s", run->arguments[BLOCK],
                      obstacle);
    return obstacle != NULL;
}

/* ---- The flag ---- */

/* Weak and named like a C variable, so that a program can define or set it. */
static LLVMValueRef add_flag(const PassRun *run, LLVMModuleRef module) {
    g_autofree char *name =
        g_strdup_printf("irmill_clone_%s_%s", run->arguments[FUNCTION], run->arguments[BLOCK]);
    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    LLVMTypeRef type = LLVMInt32TypeInContext(LLVMGetModuleContext(module));
    LLVMValueRef flag = LLVMAddGlobalInAddressSpace(module, type, name, ir_global_address_space(module));
    LLVMSetInitializer(flag, LLVMConstNull(type));
    LLVMSetLinkage(flag, LLVMWeakAnyLinkage);
    LLVMSetExternallyInitialized(flag, true);
    return flag;
}

static void allow_reading_globals(LLVMValueRef function) {
    static const char *const promises[] = {"memory",
                                           "readnone",
                                           "writeonly",
                                           "argmemonly",
                                           "inaccessiblememonly",
                                           "inaccessiblemem_or_argmemonly"};
    for (size_t i = 0; i < G_N_ELEMENTS(promises); i++)
        if (ir_has_attribute(function, promises[i]))
            LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                           ir_attribute_kind(promises[i]));
}

/* Leaves the builder at the end of the new head. */
static void split_head(LLVMBuilderRef builder, LLVMBasicBlockRef block) {
    g_autoptr(GPtrArray) staying = g_ptr_array_new();
    FOR_EACH_INSTRUCTION (instruction, block)
        if (stays_in_head(instruction))
            g_ptr_array_add(staying, instruction);
    LLVMBasicBlockRef head = cfg_split_head(block, ".choose");
    LLVMPositionBuilderAtEnd(builder, head);
    for (unsigned i = 0; i < staying->len; i++)
        cfg_move_instruction(builder, staying->pdata[i]);
}

static void branch_on_flag(LLVMBuilderRef builder, LLVMValueRef flag, LLVMBasicBlockRef block,
                           LLVMBasicBlockRef copy) {
    LLVMValueRef value = LLVMBuildLoad2(builder, LLVMGlobalGetValueType(flag), flag, "clone.flag");
    LLVMBuildCondBr(builder, LLVMBuildIsNotNull(builder, value, "clone.chosen"), copy, block);
    allow_reading_globals(LLVMGetBasicBlockParent(block));
}

/* ---- The copy ---- */

/* The copy still names the original's values, and so do the phi entries made for it. */
static LLVMBasicBlockRef copy_block(const PassRun *run, LLVMBasicBlockRef block, GHashTable *copies) {
    LLVMValueRef label = LLVMBasicBlockAsValue(block);
    g_autofree char *block_name = cfg_derived_name(label, ".clone");
    LLVMBasicBlockRef copy = LLVMInsertBasicBlockInContext(ir_context(label), block, block_name);
    LLVMMoveBasicBlockAfter(copy, block);
    g_autoptr(IrBuilder) builder = LLVMCreateBuilderInContext(ir_context(label));
    LLVMPositionBuilderAtEnd(builder, copy);
    FOR_EACH_INSTRUCTION (instruction, block) {
        g_autofree char *name = cfg_derived_name(instruction, ".clone");
        LLVMValueRef twin = LLVMInstructionClone(instruction);
        LLVMInsertIntoBuilderWithName(builder, twin, name);
        run->host->copy_debug_records(twin, instruction);
        g_hash_table_insert(copies, instruction, twin);
    }
    return copy;
}

static void extend_successor_phis(LLVMBasicBlockRef block, LLVMBasicBlockRef copy) {
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    for (unsigned edge = 0; edge < LLVMGetNumSuccessors(terminator); edge++) {
        LLVMBasicBlockRef successor = LLVMGetSuccessor(terminator, edge);
        if (!g_hash_table_add(done, successor))
            continue;
        FOR_EACH_PHI (phi, successor)
            for (unsigned i = 0, count = LLVMCountIncoming(phi); i < count; i++)
                if (LLVMGetIncomingBlock(phi, i) == block)
                    LLVMAddIncoming(phi, (LLVMValueRef[]){LLVMGetIncomingValue(phi, i)}, &copy, 1);
    }
}

static void move_edges(LLVMBasicBlockRef pred, LLVMBasicBlockRef block, LLVMBasicBlockRef copy) {
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(pred);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator); i++)
        if (LLVMGetSuccessor(terminator, i) == block)
            LLVMSetSuccessor(terminator, i, copy);
}

static bool clone_block(const PassRun *run, LLVMModuleRef module) {
    LLVMValueRef function = find_function(run, module);
    LLVMBasicBlockRef block = function ? find_block(run, function, run->arguments[BLOCK]) : NULL;
    LLVMBasicBlockRef pred =
        block && run->arguments[PRED] ? find_block(run, function, run->arguments[PRED]) : NULL;
    if (!block || (run->arguments[PRED] && !pred) || declines(run, block, pred))
        return false;

    g_autoptr(IrBuilder) builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    if (!pred)
        split_head(builder, block);
    LLVMBasicBlockRef copy = copy_block(run, block, copies);
    extend_successor_phis(block, copy);
    if (pred)
        move_edges(pred, block, copy);
    else
        branch_on_flag(builder, add_flag(run, module), block, copy);
    ssa_merge_copies(run->host, block, copy, copies);
    cfg_prune_phis(block);
    cfg_prune_phis(copy);
    return true;
}

const Pass clone_block_pass = {
    .name = "clone-block",
    .summary = "Duplicates a block. The copy takes the edge from pred, or else a new global flag chooses",
    .parameters = {[FUNCTION] = {"function", "NAME", true},
                   [BLOCK] = {"block", "LABEL", true},
                   [PRED] = {"pred", "LABEL", false}},
    .run_on_module = clone_block,
};
