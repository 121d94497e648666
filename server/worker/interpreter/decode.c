#include "server/worker/interpreter/decode.h"

#include "passes/ir.h"
#include "server/worker/interpreter/constants.h"

enum { MOST_FRAME_CELLS = MOST_MEMORY / sizeof(Cell), MOST_STEPS_FOR_CONSTANTS = 50000000 };

typedef struct {
    OperandSource source;
    Function *function;
    GHashTable *operands; /* from a value to its operand plus 1 */
    GArray *steps;
    GPtrArray *edges;
    unsigned float_mode;
    LLVMValueRef instruction;
    Step step;
} Decoder;

static Operand new_cells(Decoder *d, uint64_t count) {
    uint32_t first = d->function->frame_cells;
    /* Too large a frame is refused when it is entered. */
    d->function->frame_cells = (uint32_t)MIN(first + count, MOST_FRAME_CELLS + 1);
    return first << 1;
}

static Operand operand_of(OperandSource *source, LLVMValueRef value) {
    Decoder *d = (Decoder *)source;
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(d->operands, value));
    if (known)
        return known - 1;
    if (LLVMIsAInlineAsm(value))
        UNSUPPORTED(source->machine, "inline assembly");
    uint64_t cells = machine_type(source->machine, LLVMTypeOf(value))->cells;
    Operand operand = cells && LLVMIsAConstant(value) ? constant_operand(source, value) : new_cells(d, cells);
    g_hash_table_insert(d->operands, value, GUINT_TO_POINTER(operand + 1));
    return operand;
}

static Operand operand_at(Decoder *d, unsigned index) {
    return operand_of(&d->source, LLVMGetOperand(d->instruction, index));
}

static const Type *type_at(const Decoder *d, unsigned index) {
    return machine_type(d->source.machine, LLVMTypeOf(LLVMGetOperand(d->instruction, index)));
}

static LLVMValueRef incoming_value(LLVMValueRef phi, LLVMBasicBlockRef from) {
    unsigned index = 0;
    while (LLVMGetIncomingBlock(phi, index) != from)
        index++;
    return LLVMGetIncomingValue(phi, index);
}

/* Phis take their values all at once, so what one gets from another of its block is put aside first. */
static void describe_edge(Decoder *d, LLVMBasicBlockRef block, Edge *edge) {
    size_t phis = 0;
    FOR_EACH_PHI (phi, block)
        phis++;
    Move *all = machine_keep(d->source.machine, 2 * phis * sizeof *all), *first = all + phis, *last = first;
    FOR_EACH_PHI (phi, block) {
        LLVMValueRef value = incoming_value(phi, LLVMGetInstructionParent(d->instruction));
        Move move = {operand_of(&d->source, value), operand_of(&d->source, phi),
                     (uint32_t)machine_type(d->source.machine, LLVMTypeOf(phi))->cells};
        if (LLVMIsAPHINode(value) && LLVMGetInstructionParent(value) == block) {
            *--first = (Move){move.from, new_cells(d, move.cells), move.cells};
            move.from = first->to;
        }
        *last++ = move;
    }
    *edge = (Edge){.move_count = (uint32_t)(last - first), .moves = first, .block = block};
    g_ptr_array_add(d->edges, edge);
}

static Edge *describe_edges(Decoder *d) {
    d->step.count = LLVMGetNumSuccessors(d->instruction);
    Edge *edges = machine_keep(d->source.machine, d->step.count * sizeof *edges);
    for (unsigned i = 0; i < d->step.count; i++)
        describe_edge(d, LLVMGetSuccessor(d->instruction, i), &edges[i]);
    return edges;
}

static void describe_branch(Decoder *d, StepKind kind) {
    Edge *edges = describe_edges(d);
    d->step.kind = kind;
    d->step.edges = edges;
    if (kind == STEP_JUMP)
        return;
    d->step.a = operand_at(d, 0);
    d->step.from = type_at(d, 0);
    for (unsigned i = 1; kind == STEP_SWITCH && i < d->step.count; i++)
        edges[i].case_value = operand_of(&d->source, ext_switch_case_value(d->instruction, i - 1));
}

bool call_fits(const Step *step, const Function *callee) {
    const Call *call = step->call;
    if (call->fixed_count != callee->parameter_count &&
        (callee->is_variadic || call->count != callee->parameter_count))
        return false;
    for (uint32_t i = 0; i < callee->parameter_count; i++)
        if (!types_match(call->arguments[i].type, callee->parameters[i].type))
            return false;
    return types_match(step->type, callee->result_type);
}

static void check_bundles(Decoder *d, const Call *call) {
    ExtBundle bundle;
    for (unsigned i = 0; ext_call_bundle(d->instruction, i, &bundle); i++)
        if (!(call->callee && g_str_equal(call->callee->name, "llvm.assume")) &&
            !g_str_equal(bundle.tag, "convergencectrl") && !g_str_equal(bundle.tag, "kcfi"))
            UNSUPPORTED(d->source.machine, "the operand bundle \"%s\"", bundle.tag);
}

static void describe_call(Decoder *d) {
    Machine *m = d->source.machine;
    LLVMValueRef instruction = d->instruction, callee = LLVMGetCalledValue(instruction);
    Call *call = machine_keep(m, sizeof *call);
    *call = (Call){.callee = LLVMIsAFunction(callee) ? machine_function(m, callee) : NULL,
                   .convention = LLVMGetInstructionCallConv(instruction),
                   .effects = ext_effects(instruction),
                   .count = LLVMGetNumArgOperands(instruction),
                   .fixed_count = LLVMCountParamTypes(LLVMGetCalledFunctionType(instruction))};
    d->step.kind = STEP_CALL;
    d->step.call = call;
    d->step.flags = ext_operation_flags(instruction) | d->float_mode;
    d->step.promises = machine_promises(m, instruction, EXT_OF_RESULT);
    if (!call->callee)
        d->step.a = operand_of(&d->source, callee);
    check_bundles(d, call);
    /* The operands of an assumption's bundles follow its argument. */
    unsigned arguments = call->count;
    if (call->callee && g_str_equal(call->callee->name, "llvm.assume"))
        call->count = (uint32_t)LLVMGetNumOperands(instruction) - 1;
    call->arguments = machine_keep(m, call->count * sizeof(Argument));
    for (unsigned i = 0; i < call->count; i++) {
        call->arguments[i] = (Argument){operand_at(d, i), call->cells, type_at(d, i),
                                        i < arguments ? machine_promises(m, instruction, (int)i) : NULL};
        call->cells += call->arguments[i].type->cells;
        if (call->cells > MOST_FRAME_CELLS)
            UNSUPPORTED(m, "arguments of more than %d MiB", MOST_MEMORY >> 20);
    }
    call->fits_callee = call->callee && call_fits(&d->step, call->callee);
    if (LLVMIsAInvokeInst(instruction)) {
        call->normal = describe_edges(d);
        call->unwind = call->normal + 1;
    }
}

/* Such as asm volatile("" ::: "memory"). An operand might be an output. */
static bool is_only_barrier(LLVMValueRef call) {
    return LLVMIsACallInst(call) && !LLVMGetNumArgOperands(call) &&
           LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMVoidTypeKind &&
           ext_is_empty_assembly(LLVMGetCalledValue(call));
}

static bool calls(LLVMValueRef instruction, const char *prefix) {
    return LLVMIsACallInst(instruction) && g_str_has_prefix(ir_name(LLVMGetCalledValue(instruction)), prefix);
}

static bool has_lifetime_start(LLVMValueRef pointer) {
    FOR_EACH_USE (use, pointer) {
        LLVMValueRef user = LLVMGetUser(use);
        if (calls(user, "llvm.lifetime.start") ||
            (LLVMIsABitCastInst(user) && LLVMIsAAllocaInst(pointer) && has_lifetime_start(user)))
            return true;
    }
    return false;
}

static void describe_access(Decoder *d, StepKind kind, unsigned pointer, unsigned value) {
    Step *step = &d->step;
    step->kind = kind;
    step->a = operand_at(d, pointer);
    step->b = operand_at(d, value);
    step->from = type_at(d, value);
    step->align = LLVMGetAlignment(d->instruction);
    bool may_spin = kind == STEP_LOAD ? LLVMGetVolatile(d->instruction) || LLVMGetOrdering(d->instruction)
                                      : kind != STEP_STORE;
    step->flags = may_spin ? STEP_MAY_SPIN : 0;
}

static void describe_landing_pad(Decoder *d) {
    Machine *m = d->source.machine;
    Step *step = &d->step;
    Operand *clauses = machine_keep(m, LLVMGetNumClauses(d->instruction) * sizeof *clauses);
    step->kind = STEP_LANDING_PAD;
    step->clauses = clauses;
    step->flags = LLVMIsCleanup(d->instruction) ? STEP_IS_CLEANUP : 0;
    if (step->type->cells != 2)
        UNSUPPORTED(m, "a landing pad that is not that of C++");
    for (unsigned i = 0; i < LLVMGetNumClauses(d->instruction) && !(step->flags & STEP_HAS_FILTER); i++) {
        LLVMValueRef clause = LLVMGetClause(d->instruction, i);
        const Type *type = machine_type(m, LLVMTypeOf(clause));
        if (type->kind == TYPE_POINTER)
            clauses[step->count++] = operand_of(&d->source, clause);
        else if (type->count)
            UNSUPPORTED(m, "a list of the exceptions that may pass");
        else
            step->flags |= STEP_HAS_FILTER;
    }
}

static void describe_with_operand(Decoder *d, StepKind kind) {
    d->step.kind = kind;
    if (!LLVMGetNumOperands(d->instruction))
        return;
    d->step.a = operand_at(d, 0);
    d->step.from = type_at(d, 0);
}

static void describe(Machine *m, void *decoder) {
    Decoder *d = decoder;
    Step *step = &d->step;
    LLVMValueRef instruction = d->instruction;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    step->type = machine_type(m, LLVMTypeOf(instruction));
    step->result = operand_of(&d->source, instruction);
    switch (opcode) {
    case LLVMPHI:
        *step = (Step){.kind = STEP_FLOAT_FLAGS,
                       .flags = ext_operation_flags(instruction),
                       .result = step->result,
                       .type = step->type,
                       .from = step->type,
                       .source = instruction};
        if (step->type->kind > TYPE_VECTOR)
            step->kind = STEP_NOTHING;
        break;
    case LLVMAlloca:
        describe_with_operand(d, STEP_ALLOCA);
        step->other_type = machine_object_type(m, LLVMGetAllocatedType(instruction));
        step->align = LLVMGetAlignment(instruction);
        step->flags = has_lifetime_start(instruction) ? STEP_STARTS_DEAD : 0;
        break;
    case LLVMLoad:
        describe_access(d, STEP_LOAD, 0, 0);
        step->promises = machine_promises(m, instruction, EXT_OF_RESULT);
        break;
    case LLVMStore:
        describe_access(d, STEP_STORE, 1, 0);
        break;
    case LLVMAtomicRMW:
        describe_access(d, STEP_ATOMIC_CHANGE, 0, 1);
        step->text = ext_atomic_operation(instruction);
        break;
    case LLVMAtomicCmpXchg:
        describe_access(d, STEP_COMPARE_EXCHANGE, 0, 1);
        step->c = operand_at(d, 2);
        break;
    case LLVMVAArg:
        describe_with_operand(d, STEP_VA_ARG);
        break;
    case LLVMLandingPad:
        describe_landing_pad(d);
        break;
    case LLVMFence:
        step->kind = STEP_NOTHING;
        break;
    case LLVMBr:
        describe_branch(d, LLVMIsConditional(instruction) ? STEP_BRANCH : STEP_JUMP);
        break;
    case LLVMSwitch:
        describe_branch(d, STEP_SWITCH);
        break;
    case LLVMIndirectBr:
        describe_branch(d, STEP_INDIRECT_JUMP);
        break;
    case LLVMCall:
    case LLVMInvoke:
        if (is_only_barrier(instruction))
            step->kind = STEP_NOTHING;
        else
            describe_call(d);
        break;
    case LLVMRet:
        describe_with_operand(d, STEP_RETURN);
        break;
    case LLVMResume:
        describe_with_operand(d, STEP_RESUME);
        break;
    case LLVMUnreachable:
        step->kind = STEP_UNREACHABLE;
        break;
    default:
        if (!step_describe(&d->source, instruction, opcode, step))
            UNSUPPORTED(m, "the instruction %s", ext_opcode_name(instruction));
        if (step->kind == STEP_FLOAT || step->kind == STEP_FCMP || step->kind == STEP_CONVERT)
            step->flags |= d->float_mode;
        break;
    }
}

static void add_step(Decoder *d, LLVMValueRef instruction) {
    Machine *m = d->source.machine;
    if (LLVMIsAPHINode(instruction) ? !ext_operation_flags(instruction) : calls(instruction, "llvm.dbg."))
        return;
    d->instruction = instruction;
    d->step = (Step){.source = instruction};
    if (!machine_attempt(m, describe, d)) {
        d->step = (Step){.kind = STEP_UNSUPPORTED, .source = instruction, .text = m->run.message};
        g_ptr_array_add(m->kept, g_steal_pointer(&m->run.message));
    }
    g_array_append_val(d->steps, d->step);
}

static void *keep_array(Machine *m, GArray *array) {
    void *items = g_array_free(array, false);
    g_ptr_array_add(m->kept, items);
    return items;
}

void decode(Machine *m, Function *function) {
    g_autoptr(GHashTable) operands = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) starts = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) edges = g_ptr_array_new();
    Decoder d = {.source = {m, operand_of, g_array_new(false, true, sizeof(Cell))},
                 .function = function,
                 .operands = operands,
                 .steps = g_array_new(false, false, sizeof(Step)),
                 .edges = edges,
                 .float_mode = step_float_mode(function->llvm)};
    function->frame_cells = function->parameter_cells;
    for (unsigned i = 0; i < function->parameter_count; i++)
        g_hash_table_insert(operands, LLVMGetParam(function->llvm, i),
                            GUINT_TO_POINTER(function->parameters[i].operand + 1));

    /* A run must be the same whether or not an earlier one has decoded the function. */
    const Run run = m->run;
    uint64_t most_steps = m->most_steps;
    m->most_steps = run.steps + MOST_STEPS_FOR_CONSTANTS;
    FOR_EACH_BLOCK (block, function->llvm) {
        g_hash_table_insert(starts, block, GUINT_TO_POINTER(d.steps->len));
        FOR_EACH_INSTRUCTION (instruction, block)
            add_step(&d, instruction);
    }
    m->run = run;
    m->most_steps = most_steps;

    for (guint i = 0; i < edges->len; i++) {
        Edge *edge = edges->pdata[i];
        edge->target = GPOINTER_TO_UINT(g_hash_table_lookup(starts, edge->block));
    }
    function->steps = keep_array(m, d.steps);
    function->constants = keep_array(m, d.source.constants);
}
