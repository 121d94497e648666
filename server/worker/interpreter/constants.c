#include "server/worker/interpreter/constants.h"

#include "passes/ir.h"
#include "passes/kernels.h"
#include "server/worker/interpreter/memory.h"
#include "server/worker/interpreter/operations.h"

enum {
    CODE_ALIGN = 4, /* which LLVM's constant folder takes for granted */
    DYNAMIC_SHARED_BYTES = 16 << 10,
    MOST_NESTING = 1000
};

static void evaluate(Machine *m, LLVMValueRef constant, Cell *value);

Operand constant_operand(OperandSource *source, LLVMValueRef constant) {
    Operand operand = step_new_constant(source, machine_type(source->machine, LLVMTypeOf(constant))->cells);
    evaluate(source->machine, constant, &g_array_index(source->constants, Cell, operand >> 1));
    return operand;
}

typedef struct {
    OperandSource source;
    LLVMValueRef expression;
    Cell *value;
} Evaluation;

static void compute(Machine *m, void *user) {
    Evaluation *evaluation = user;
    Step step = {0};
    if (!step_describe(&evaluation->source, evaluation->expression,
                       LLVMGetConstOpcode(evaluation->expression), &step))
        UNSUPPORTED(m, "this kind of constant expression");
    operate(m, &step, &(Registers){{evaluation->value, (Cell *)evaluation->source.constants->data}});
}

static void evaluate_expression(Machine *m, LLVMValueRef expression, Cell *value) {
    static unsigned depth;
    if (depth == MOST_NESTING)
        UNSUPPORTED(m, "a constant expression that is more than %d deep", MOST_NESTING);
    Evaluation evaluation = {
        {m, constant_operand, g_array_new(false, true, sizeof(Cell))}, expression, value};
    depth++;
    bool is_computed = machine_attempt(m, compute, &evaluation);
    depth--;
    g_array_unref(evaluation.source.constants);
    if (!is_computed)
        longjmp(*m->escape, 1);
}

static Cell address_of(Machine *m, LLVMValueRef constant) {
    const Object *object = g_hash_table_lookup(m->globals, constant);
    if (!object)
        UNSUPPORTED(m, "%s", LLVMIsAGlobalIFunc(constant) ? "an ifunc" : "this kind of constant");
    bool is_missing = LLVMIsAGlobalValue(constant) && LLVMGetLinkage(constant) == LLVMExternalWeakLinkage &&
                      !m->surroundings.call &&
                      !(LLVMIsAFunction(constant) && m->find_builtin(m, machine_function(m, constant)));
    return is_missing ? cell_of(0) : object_pointer(object);
}

static void evaluate(Machine *m, LLVMValueRef constant, Cell *value) {
    const Type *type = machine_type(m, LLVMTypeOf(constant));
    machine_spend(m, 1);
    if (!type->cells)
        return;
    if (LLVMIsPoison(constant)) {
        cells_fill(value, POISON, type->cells);
    } else if (LLVMIsUndef(constant)) {
        value_set_undef(type, value);
    } else if (LLVMIsNull(constant)) {
        cells_fill(value, cell_of(0), type->cells);
    } else if (LLVMIsAConstantExpr(constant)) {
        evaluate_expression(m, constant, value);
    } else if (!type_is_scalar(type)) {
        for (unsigned i = 0; i < type->count; i++)
            evaluate(m, ext_constant_element(constant, i), value + type_member(type, i).first_cell);
    } else if (type->kind != TYPE_POINTER) {
        value_set_words(type, value, ext_constant_words(constant), cell_of(0));
    } else if (LLVMIsAGlobalAlias(constant) || ext_constant_stands_for(constant)) {
        evaluate(m, LLVMGetOperand(constant, 0), value);
    } else {
        *value = address_of(m, constant);
    }
}

/* An initializer may be too large for a value, so it is written piece by piece. */
static void put_constant(Machine *m, LLVMValueRef constant, Place place) {
    const Type *type = machine_object_type(m, LLVMTypeOf(constant));
    uint8_t *states = place.object->states + place.offset;
    size_t length = 0;
    if (LLVMIsNull(constant) || LLVMIsUndef(constant)) {
        memset(states,
               LLVMIsNull(constant)     ? BYTE_DEFINED
               : LLVMIsPoison(constant) ? BYTE_POISON
                                        : BYTE_UNINITIALISED,
               type->store_size);
    } else if (LLVMIsAConstantDataArray(constant) && LLVMIsConstantString(constant)) {
        memcpy(place.object->bytes + place.offset, LLVMGetAsString(constant, &length), type->store_size);
        memset(states, BYTE_DEFINED, length);
    } else if (type->kind >= TYPE_ARRAY && !LLVMIsAConstantExpr(constant)) {
        for (unsigned i = 0; i < type->count; i++)
            put_constant(m, ext_constant_element(constant, i),
                         (Place){place.object, place.offset + type_member(type, i).offset});
    } else {
        g_autofree Cell *value = g_new(Cell, machine_type(m, type->llvm)->cells);
        evaluate(m, constant, value);
        memory_put_value(m, type, place, value);
    }
}

static void fill_variable(Machine *m, Object *object) {
    /* The padding holds something, but the IR does not say what. */
    memset(object->states, BYTE_CHOSEN, object->size);
    memset(object->open, UINT8_MAX, object->size);
    put_constant(m, LLVMGetInitializer(object->llvm), (Place){object, 0});
}

static Object *add_global(Machine *m, LLVMValueRef llvm, ObjectKind kind, uint64_t size, uint64_t align) {
    Object *object =
        object_new(m, kind, size, align, (unsigned)LLVMSizeOfTypeInBits(m->layout, LLVMTypeOf(llvm)));
    object->llvm = llvm;
    g_hash_table_insert(m->globals, llvm, object);
    if (!LLVMIsAGlobalValue(llvm))
        return object;
    object->may_be_merged = LLVMGetUnnamedAddress(llvm) != LLVMNoUnnamedAddr;
    if (!global_is_local(llvm) && *ir_name(llvm))
        object->name = g_strconcat("@", ir_name(llvm), NULL);
    return object;
}

bool global_is_shared(const Machine *m, LLVMValueRef global) {
    return LLVMIsAGlobalVariable(global) &&
           LLVMGetPointerAddressSpace(LLVMTypeOf(global)) == GPU_SHARED_SPACE && m->is_for_gpu;
}

static void add_variable(Machine *m, LLVMValueRef variable,
                         void (*fill_declared)(Machine *m, Object *object)) {
    LLVMTypeRef type = LLVMGlobalGetValueType(variable);
    bool is_sized = LLVMTypeIsSized(type), is_declared = LLVMIsDeclaration(variable),
         is_shared = global_is_shared(m, variable);
    uint64_t size = is_sized ? LLVMABISizeOfType(m->layout, type) : 0, align = LLVMGetAlignment(variable);
    if (!align && is_sized)
        align = LLVMPreferredAlignmentOfGlobal(m->layout, variable);
    if (is_declared && !size)
        size = DYNAMIC_SHARED_BYTES;
    Object *object = add_global(m, variable, OBJECT_GLOBAL, size, is_declared ? MAX(align, 16) : align);
    object->is_constant = LLVMIsGlobalConstant(variable);
    object->is_per_thread = LLVMIsThreadLocal(variable);
    object->may_be_larger = is_declared || LLVMGetLinkage(variable) == LLVMCommonLinkage ||
                            LLVMGetLinkage(variable) == LLVMWeakAnyLinkage;
    object->fill = !is_declared ? fill_variable : is_shared ? NULL : fill_declared;
}

static void add_code(Machine *m, LLVMValueRef function) {
    add_global(m, function, OBJECT_CODE, 0, MAX(LLVMGetAlignment(function), CODE_ALIGN))->is_constant = true;
    m->has_valid_null |= ir_has_attribute(function, "null_pointer_is_valid");
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_USE (use, LLVMBasicBlockAsValue(block))
            if (LLVMIsABlockAddress(LLVMGetUser(use))) {
                Object *label = add_global(m, LLVMGetUser(use), OBJECT_CODE, 0, 1);
                label->llvm = LLVMBasicBlockAsValue(block);
                label->is_constant = label->may_be_merged = true;
            }
}

void constants_make_globals(Machine *m, void (*fill_declared)(Machine *m, Object *object)) {
    for (LLVMValueRef variable = LLVMGetFirstGlobal(m->module); variable;
         variable = LLVMGetNextGlobal(variable))
        add_variable(m, variable, fill_declared);
    FOR_EACH_FUNCTION (function, m->module)
        add_code(m, function);
}
