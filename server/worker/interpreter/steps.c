#include "server/worker/interpreter/steps.h"

#include "passes/ir.h"

enum { MOST_CONSTANT_CELLS = 1 << 22 };

typedef struct {
    LLVMOpcode opcode;
    StepKind kind;
    int detail;
} Plain;

static const Plain plain_steps[] = {{LLVMAdd, STEP_INTEGER, INT_ADD},
                                    {LLVMSub, STEP_INTEGER, INT_SUB},
                                    {LLVMMul, STEP_INTEGER, INT_MUL},
                                    {LLVMUDiv, STEP_INTEGER, INT_UDIV},
                                    {LLVMSDiv, STEP_INTEGER, INT_SDIV},
                                    {LLVMURem, STEP_INTEGER, INT_UREM},
                                    {LLVMSRem, STEP_INTEGER, INT_SREM},
                                    {LLVMShl, STEP_INTEGER, INT_SHL},
                                    {LLVMLShr, STEP_INTEGER, INT_LSHR},
                                    {LLVMAShr, STEP_INTEGER, INT_ASHR},
                                    {LLVMAnd, STEP_INTEGER, INT_AND},
                                    {LLVMOr, STEP_INTEGER, INT_OR},
                                    {LLVMXor, STEP_INTEGER, INT_XOR},
                                    {LLVMFAdd, STEP_FLOAT, FLOAT_ADD},
                                    {LLVMFSub, STEP_FLOAT, FLOAT_SUB},
                                    {LLVMFMul, STEP_FLOAT, FLOAT_MUL},
                                    {LLVMFDiv, STEP_FLOAT, FLOAT_DIV},
                                    {LLVMFRem, STEP_FLOAT, FLOAT_REM},
                                    {LLVMFNeg, STEP_FLOAT, FLOAT_NEG},
                                    {LLVMTrunc, STEP_RESIZE, false},
                                    {LLVMZExt, STEP_RESIZE, false},
                                    {LLVMSExt, STEP_RESIZE, true},
                                    {LLVMFPToUI, STEP_CONVERT, LLVMFPToUI},
                                    {LLVMFPToSI, STEP_CONVERT, LLVMFPToSI},
                                    {LLVMUIToFP, STEP_CONVERT, LLVMUIToFP},
                                    {LLVMSIToFP, STEP_CONVERT, LLVMSIToFP},
                                    {LLVMFPTrunc, STEP_CONVERT, LLVMFPTrunc},
                                    {LLVMFPExt, STEP_CONVERT, LLVMFPExt},
                                    {LLVMPtrToInt, STEP_PTR_TO_INT, 0},
                                    {LLVMIntToPtr, STEP_INT_TO_PTR, 0},
                                    {LLVMAddrSpaceCast, STEP_CAST_SPACE, 0},
                                    {LLVMBitCast, STEP_REPACK, 0},
                                    {LLVMICmp, STEP_ICMP, 0},
                                    {LLVMFCmp, STEP_FCMP, 0},
                                    {LLVMGetElementPtr, STEP_GEP, 0},
                                    {LLVMSelect, STEP_SELECT, 0},
                                    {LLVMFreeze, STEP_FREEZE, 0},
                                    {LLVMExtractElement, STEP_EXTRACT_LANE, 0},
                                    {LLVMInsertElement, STEP_INSERT_LANE, 0},
                                    {LLVMShuffleVector, STEP_SHUFFLE, 0},
                                    {LLVMExtractValue, STEP_MOVE, 0},
                                    {LLVMInsertValue, STEP_INSERT_MEMBER, 0}};

Operand step_new_constant(OperandSource *source, uint64_t cells) {
    guint first = source->constants->len;
    if (first + cells > MOST_CONSTANT_CELLS)
        UNSUPPORTED(source->machine, "a function with more than %d words of constants", MOST_CONSTANT_CELLS);
    g_array_set_size(source->constants, first + (guint)cells);
    return first << 1 | 1;
}

/* A hint to vectorise a loop also allows its sums to be reordered. */
static bool asks_for_vectors(LLVMValueRef terminator) {
    const char *key = "llvm.loop";
    LLVMValueRef loop = LLVMGetMetadata(
        terminator, LLVMGetMDKindIDInContext(ir_context(terminator), key, (unsigned)strlen(key)));
    for (unsigned i = 1, length = 0; loop && i < LLVMGetMDNodeNumOperands(loop); i++) {
        LLVMValueRef hint = LLVMGetOperand(loop, i);
        LLVMValueRef first =
            hint && LLVMIsAMDNode(hint) && LLVMGetMDNodeNumOperands(hint) ? LLVMGetOperand(hint, 0) : NULL;
        const char *name = first ? LLVMGetMDString(first, &length) : NULL;
        if (name && g_strstr_len(name, length, "llvm.loop.vectorize."))
            return true;
    }
    return false;
}

unsigned step_float_mode(LLVMValueRef function) {
    static const struct {
        const char *key, *strict_value;
        unsigned flags;
    } attributes[] = {{"denormal-fp-math", "ieee,ieee", STEP_FLUSHES_SUBNORMALS},
                      {"denormal-fp-math-f32", "ieee,ieee", STEP_FLUSHES_SUBNORMALS},
                      {"unsafe-fp-math", "false", EXT_APPROXIMATE | STEP_IGNORES_SPECIALS},
                      {"no-nans-fp-math", "false", STEP_IGNORES_SPECIALS},
                      {"no-infs-fp-math", "false", STEP_IGNORES_SPECIALS},
                      {"no-signed-zeros-fp-math", "false", STEP_IGNORES_SPECIALS}};
    unsigned flags = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(attributes); i++) {
        const char *value = ir_string_attribute(function, attributes[i].key);
        if (value && !g_str_equal(value, "ieee") && !g_str_equal(value, attributes[i].strict_value))
            flags |= attributes[i].flags;
    }
    FOR_EACH_BLOCK (block, function)
        if (LLVMHasMetadata(LLVMGetBasicBlockTerminator(block)) &&
            asks_for_vectors(LLVMGetBasicBlockTerminator(block)))
            flags |= EXT_APPROXIMATE;
    return flags;
}

static const Type *operand_type(Machine *m, LLVMValueRef user, unsigned index) {
    return machine_type(m, LLVMTypeOf(LLVMGetOperand(user, index)));
}

/* A member of a struct is the index 1 with its offset as the scale. */
static Index member_index(OperandSource *source, LLVMValueRef gep, uint64_t offset) {
    LLVMTypeRef byte = LLVMInt8TypeInContext(ir_context(gep));
    return (Index){source->operand_of(source, LLVMConstInt(byte, 1, false)),
                   machine_type(source->machine, byte), offset};
}

static void describe_indices(OperandSource *source, LLVMValueRef gep, Step *step) {
    Machine *m = source->machine;
    const Type *type = machine_object_type(m, ext_gep_source_type(gep));
    step->count = (uint32_t)LLVMGetNumOperands(gep) - 1;
    Index *indices = machine_keep(m, step->count * sizeof *indices);
    for (unsigned i = 0; i < step->count; i++) {
        LLVMValueRef index = LLVMGetOperand(gep, i + 1);
        if (i && type->members) {
            Member member = type->members[LLVMConstIntGetZExtValue(
                type_is_scalar(operand_type(m, gep, i + 1)) ? index : ext_constant_element(index, 0))];
            indices[i] = member_index(source, gep, member.offset);
            type = member.type;
        } else {
            type = i ? type->element : type;
            indices[i] = (Index){source->operand_of(source, index), operand_type(m, gep, i + 1), type->size};
        }
    }
    step->indices = indices;
}

static void describe_member(Machine *m, LLVMValueRef value, Step *step) {
    if (!LLVMIsAInstruction(value))
        UNSUPPORTED(m, "a constant extractvalue or insertvalue");
    step->other_type = step->from;
    for (unsigned i = 0; i < LLVMGetNumIndices(value); i++) {
        Member member = type_member(step->other_type, LLVMGetIndices(value)[i]);
        step->count += member.first_cell;
        step->other_type = member.type;
    }
}

static void describe_shuffle(Machine *m, LLVMValueRef value, Step *step) {
    if (!LLVMIsAInstruction(value))
        UNSUPPORTED(m, "a constant shufflevector");
    int *lanes = machine_keep(m, step->type->count * sizeof *lanes);
    for (unsigned i = 0; i < step->type->count; i++)
        lanes[i] = LLVMGetMaskValue(value, i);
    step->shuffle = lanes;
}

bool step_describe(OperandSource *source, LLVMValueRef value, LLVMOpcode opcode, Step *step) {
    const Plain *plain = plain_steps;
    while (plain->opcode != opcode)
        if (++plain == plain_steps + G_N_ELEMENTS(plain_steps))
            return false;
    Machine *m = source->machine;
    step->kind = plain->kind;
    step->detail = opcode == LLVMICmp   ? (int)LLVMGetICmpPredicate(value)
                   : opcode == LLVMFCmp ? (int)LLVMGetFCmpPredicate(value)
                                        : plain->detail;
    step->flags = ext_operation_flags(value);
    step->type = machine_type(m, LLVMTypeOf(value));
    step->from = operand_type(m, value, 0);
    step->is_narrow = type_is_scalar(step->type) && type_is_scalar(step->from) && step->type->cells == 1 &&
                      step->from->cells == 1;
    Operand *const operands[] = {&step->a, &step->b, &step->c};
    unsigned count = opcode == LLVMGetElementPtr ? 1 : (unsigned)LLVMGetNumOperands(value);
    for (unsigned i = 0; i < count && i < G_N_ELEMENTS(operands); i++)
        *operands[i] = source->operand_of(source, LLVMGetOperand(value, i));
    if (LLVMGetNumOperands(value) == 1)
        step->b = step->a;

    if (opcode == LLVMGetElementPtr)
        describe_indices(source, value, step);
    else if (opcode == LLVMExtractValue || opcode == LLVMInsertValue)
        describe_member(m, value, step);
    else if (opcode == LLVMShuffleVector)
        describe_shuffle(m, value, step);
    else if (opcode == LLVMExtractElement || opcode == LLVMInsertElement)
        step->other_type = operand_type(m, value, opcode == LLVMExtractElement ? 1 : 2);
    else if (opcode == LLVMBitCast && step->type->element->kind == TYPE_POINTER)
        step->kind = STEP_MOVE;
    return true;
}
