/* expand-constexpr: turns the constant expressions in a function's operands into instructions.
 *
 * Constants form a DAG of any depth, so each is examined once a function and built once a block. */
#include "passes/ir.h"
#include "passes/registry.h"

/* What a constant holds, in itself or further down. */
enum { HOLDS_EXPRESSION = 1, HOLDS_DIVISION = 2 };

typedef struct {
    LLVMBuilderRef builder;
    GHashTable *contents; /* constant -> HOLDS_ bits */
    GHashTable *built;    /* constant -> its value in the current block */
    GHashTable *phi_uses; /* block -> array of the PhiUse that are built at its end */
    GPtrArray *stack;
    bool changed;
} Expander;

typedef struct {
    LLVMValueRef phi;
    unsigned index;
} PhiUse;

/* LLVM or its back ends look for constants in these calls' arguments, though they are not `immarg`. */
static const char *const constant_takers[] = {
    "llvm.eh.",
    "llvm.localrecover",
    "llvm.gcroot",
    "llvm.coro.id",
    "llvm.coro.prepare.",
    "llvm.coro.async.",
    "llvm.coro.suspend.async",
    "llvm.coro.end.async",
    "llvm.coro.await.",
    "llvm.threadlocal.address",
    "llvm.init.trampoline",
    "llvm.instrprof.",
    "llvm.icall.branch.funnel",
    "llvm.is.constant.",
    "llvm.annotation",
    "llvm.var.annotation",
    "llvm.ptr.annotation",
    "llvm.experimental.stackmap",
    "llvm.experimental.patchpoint",
    "llvm.experimental.gc.statepoint",
    "llvm.nvvm.reflect",
    "__nvvm_reflect",
    "llvm.nvvm.texsurf.handle",
};

/* ---- Walking constants ---- */

static bool is_aggregate(LLVMValueRef value) {
    return LLVMIsAConstantStruct(value) || LLVMIsAConstantArray(value) || LLVMIsAConstantVector(value);
}

static bool is_buildable_expression(LLVMValueRef value) {
    if (!LLVMIsAConstantExpr(value))
        return false;
    /* The builder takes a single index. */
    LLVMOpcode opcode = LLVMGetConstOpcode(value);
    return (opcode != LLVMExtractValue && opcode != LLVMInsertValue) || LLVMGetNumIndices(value) == 1;
}

static bool is_compound(LLVMValueRef value) {
    return is_aggregate(value) || is_buildable_expression(value);
}

/* Enters in `done` what `finish` makes of `root` and of each compound constant in it, operands first. */
static gpointer fold(Expander *self, LLVMValueRef root, GHashTable *done,
                     gpointer (*finish)(Expander *, LLVMValueRef)) {
    GPtrArray *stack = self->stack;
    g_ptr_array_add(stack, root);
    while (stack->len) {
        guint depth = stack->len;
        LLVMValueRef constant = stack->pdata[depth - 1];
        bool is_done = g_hash_table_contains(done, constant);
        for (int i = is_done ? 0 : LLVMGetNumOperands(constant); i > 0; i--) {
            LLVMValueRef operand = LLVMGetOperand(constant, (unsigned)i - 1);
            if (is_compound(operand) && !g_hash_table_contains(done, operand))
                g_ptr_array_add(stack, operand);
        }
        if (stack->len > depth)
            continue;
        g_ptr_array_remove_index(stack, depth - 1);
        if (!is_done)
            g_hash_table_insert(done, constant, finish(self, constant));
    }
    return g_hash_table_lookup(done, root);
}

static unsigned own_contents(LLVMValueRef expression) {
    switch (LLVMGetConstOpcode(expression)) {
    case LLVMUDiv:
    case LLVMSDiv:
    case LLVMURem:
    case LLVMSRem:
        return HOLDS_EXPRESSION | HOLDS_DIVISION;
    case LLVMInsertElement:
    case LLVMShuffleVector:
        /* This pair is how LLVM stores a plain splat of a scalable vector. */
        return LLVMGetTypeKind(LLVMTypeOf(expression)) == LLVMScalableVectorTypeKind ? 0 : HOLDS_EXPRESSION;
    default:
        return HOLDS_EXPRESSION;
    }
}

static gpointer examine(Expander *self, LLVMValueRef constant) {
    unsigned contents = is_aggregate(constant) ? 0 : own_contents(constant);
    for (int i = 0, count = LLVMGetNumOperands(constant); i < count; i++)
        contents |=
            GPOINTER_TO_UINT(g_hash_table_lookup(self->contents, LLVMGetOperand(constant, (unsigned)i)));
    return GUINT_TO_POINTER(contents);
}

static unsigned contents_of(Expander *self, LLVMValueRef value) {
    return is_compound(value) ? GPOINTER_TO_UINT(fold(self, value, self->contents, examine)) : 0;
}

/* ---- Building instructions ---- */

static LLVMValueRef build_operation(LLVMBuilderRef builder, LLVMValueRef expression, LLVMValueRef *operands,
                                    unsigned count) {
    LLVMTypeRef type = LLVMTypeOf(expression);
    LLVMOpcode opcode = LLVMGetConstOpcode(expression);
    switch (opcode) {
    case LLVMGetElementPtr: {
        LLVMValueRef address = LLVMBuildGEP2(builder, LLVMGetGEPSourceElementType(expression), operands[0],
                                             operands + 1, count - 1, "");
        compat_copy_gep_flags(expression, address);
        return address;
    }
    case LLVMICmp:
        return LLVMBuildICmp(builder, LLVMGetICmpPredicate(expression), operands[0], operands[1], "");
    case LLVMFCmp:
        return LLVMBuildFCmp(builder, LLVMGetFCmpPredicate(expression), operands[0], operands[1], "");
    case LLVMFNeg:
        return LLVMBuildFNeg(builder, operands[0], "");
    case LLVMSelect:
        return LLVMBuildSelect(builder, operands[0], operands[1], operands[2], "");
    case LLVMExtractElement:
        return LLVMBuildExtractElement(builder, operands[0], operands[1], "");
    case LLVMInsertElement:
        return LLVMBuildInsertElement(builder, operands[0], operands[1], operands[2], "");
    case LLVMShuffleVector: {
        /* LLVM folds every constant shuffle but that of a scalable vector, whose mask is zero. */
        LLVMTypeRef mask =
            LLVMScalableVectorType(LLVMInt32TypeInContext(ir_context(expression)), LLVMGetVectorSize(type));
        return LLVMBuildShuffleVector(builder, operands[0], operands[1], LLVMConstNull(mask), "");
    }
    case LLVMExtractValue:
        return LLVMBuildExtractValue(builder, operands[0], *LLVMGetIndices(expression), "");
    case LLVMInsertValue:
        return LLVMBuildInsertValue(builder, operands[0], operands[1], *LLVMGetIndices(expression), "");
    default:
        return count == 1 ? LLVMBuildCast(builder, opcode, operands[0], type, "")
                          : compat_build_binary_like(builder, expression, operands[0], operands[1]);
    }
}

/* The builder would fold constant operands straight back, so the first is hidden from it. */
static LLVMValueRef build_expression(LLVMBuilderRef builder, LLVMValueRef expression, LLVMValueRef *operands,
                                     unsigned count) {
    LLVMValueRef first = operands[0];
    operands[0] = LLVMBuildFreeze(builder, first, "");
    LLVMValueRef instruction = build_operation(builder, expression, operands, count);
    LLVMSetOperand(instruction, 0, first);
    LLVMInstructionEraseFromParent(operands[0]);
    return instruction;
}

/* The plain elements stay in a constant, into which the others are inserted. */
static LLVMValueRef build_aggregate(LLVMBuilderRef builder, LLVMValueRef aggregate,
                                    const LLVMValueRef *elements, unsigned count) {
    g_autofree LLVMValueRef *plain = g_new(LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++)
        plain[i] = LLVMIsAConstant(elements[i]) ? elements[i] : LLVMGetPoison(LLVMTypeOf(elements[i]));
    LLVMTypeRef type = LLVMTypeOf(aggregate), index_type = LLVMInt32TypeInContext(ir_context(aggregate));
    bool is_vector = LLVMIsAConstantVector(aggregate);
    LLVMValueRef value = is_vector ? LLVMConstVector(plain, count)
                         : LLVMIsAConstantArray(aggregate)
                             ? LLVMConstArray(LLVMGetElementType(type), plain, count)
                             : LLVMConstNamedStruct(type, plain, count);
    for (unsigned i = 0; i < count; i++)
        if (plain[i] != elements[i])
            value = is_vector ? LLVMBuildInsertElement(builder, value, elements[i],
                                                       LLVMConstInt(index_type, i, false), "")
                              : LLVMBuildInsertValue(builder, value, elements[i], i, "");
    return value;
}

static gpointer build(Expander *self, LLVMValueRef constant) {
    if (!g_hash_table_lookup(self->contents, constant))
        return constant;
    unsigned count = (unsigned)LLVMGetNumOperands(constant);
    g_assert(count > 0);
    g_autofree LLVMValueRef *operands = g_new0(LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef operand = LLVMGetOperand(constant, i);
        operands[i] = is_compound(operand) ? g_hash_table_lookup(self->built, operand) : operand;
    }
    return is_aggregate(constant) ? build_aggregate(self->builder, constant, operands, count)
                                  : build_expression(self->builder, constant, operands, count);
}

static void expand_operand(Expander *self, LLVMValueRef user, unsigned index, LLVMValueRef before) {
    LLVMPositionBuilderBefore(self->builder, before);
    LLVMSetOperand(user, index, fold(self, LLVMGetOperand(user, index), self->built, build));
    self->changed = true;
}

/* ---- Choosing operands ---- */

static bool argument_must_stay(LLVMValueRef call, unsigned index) {
    LLVMValueRef callee = LLVMGetCalledValue(call);
    if (!LLVMIsAFunction(callee))
        return LLVMIsAInlineAsm(callee);
    for (size_t i = 0; i < G_N_ELEMENTS(constant_takers); i++)
        if (g_str_has_prefix(ir_name(callee), constant_takers[i]))
            return true;
    return LLVMGetEnumAttributeAtIndex(callee, index + 1, ir_attribute_kind("immarg"));
}

/* Switch cases and indices into structs are always plain integers, and need no rule. */
static bool must_stay(LLVMValueRef instruction, unsigned index) {
    if (ir_is_call(instruction))
        return index < LLVMGetNumArgOperands(instruction) && argument_must_stay(instruction, index);
    return LLVMIsAAllocaInst(instruction) || LLVMIsALandingPadInst(instruction) ||
           LLVMIsAFuncletPadInst(instruction);
}

static void plan_phi(Expander *self, LLVMValueRef phi) {
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        unsigned contents = contents_of(self, LLVMGetIncomingValue(phi, i));
        LLVMBasicBlockRef block = LLVMGetIncomingBlock(phi, i);
        LLVMValueRef end = LLVMGetBasicBlockTerminator(block);
        bool has_no_room = LLVMIsACatchSwitchInst(end);
        /* A division may trap, and would now run on the block's other edges too. */
        if (!contents || ((contents & HOLDS_DIVISION) && (has_no_room || LLVMGetNumSuccessors(end) > 1)))
            continue;
        if (has_no_room)
            block = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(block));
        GArray *uses = g_hash_table_lookup(self->phi_uses, block);
        if (!uses) {
            uses = g_array_new(false, false, sizeof(PhiUse));
            g_hash_table_insert(self->phi_uses, block, uses);
        }
        g_array_append_vals(uses, &(PhiUse){phi, i}, 1);
    }
}

static void expand_block(Expander *self, LLVMBasicBlockRef block) {
    g_hash_table_remove_all(self->built);
    FOR_EACH_INSTRUCTION (instruction, block) {
        unsigned count = LLVMIsAPHINode(instruction) ? 0 : (unsigned)LLVMGetNumOperands(instruction);
        for (unsigned i = 0; i < count; i++)
            if (contents_of(self, LLVMGetOperand(instruction, i)) && !must_stay(instruction, i))
                expand_operand(self, instruction, i, instruction);
    }
    /* Repeated edges must carry one value, and do because they share `built`. */
    const GArray *uses = g_hash_table_lookup(self->phi_uses, block);
    for (guint i = 0; uses && i < uses->len; i++) {
        PhiUse use = g_array_index(uses, PhiUse, i);
        expand_operand(self, use.phi, use.index, LLVMGetBasicBlockTerminator(block));
    }
}

static bool run(const PassRun *run G_GNUC_UNUSED, LLVMValueRef function) {
    g_autoptr(IrBuilder) builder = LLVMCreateBuilderInContext(ir_context(function));
    g_autoptr(GHashTable) contents = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) built = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) phi_uses = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    Expander self = {
        .builder = builder, .contents = contents, .built = built, .phi_uses = phi_uses, .stack = stack};
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_PHI (phi, block)
            plan_phi(&self, phi);
    FOR_EACH_BLOCK (block, function)
        expand_block(&self, block);
    return self.changed;
}

const Pass expand_constexpr_pass = {
    .name = "expand-constexpr",
    .summary = "Turns constant expressions in operands into instructions",
    .run_on_function = run,
};
