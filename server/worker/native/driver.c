#include "server/worker/native/driver.h"

#include "passes/ir.h"
#include "schema/check.h"
#include "server/worker/interpreter/constants.h"
#include "server/worker/interpreter/entry.h"
#include "server/worker/native/driver_output.h"
#include "server/worker/native/recording.h"

enum { MOST_CALLS = 1000, LARGEST_VARIABLE = 1 << 20 };

typedef struct {
    Recording recording; /* first, since the hooks get its address */
    Machine *machine;
    DriverCode code;
    const char *entry, *why_not;
    bool has_run;
} Driver;

static LLVMContextRef context_of(const Driver *d) {
    return LLVMGetModuleContext(d->code.module);
}

static const Object *first_contents(const Driver *d, const Object *object) {
    return g_hash_table_lookup(d->recording.first_contents, GUINT_TO_POINTER(object->id));
}

static bool is_variable_of_module(const Object *object) {
    return object->kind == OBJECT_GLOBAL && LLVMIsAGlobalVariable(object->llvm);
}

/* Whether the caller gave it, or can reach it by its name. */
static bool is_shared(const Driver *d, const Object *object) {
    if (!is_variable_of_module(object))
        return object->kind == OBJECT_GIVEN && object->name;
    if (LLVMIsDeclaration(object->llvm))
        return first_contents(d, object) != NULL;
    return object->bytes && !object->is_constant && !global_is_local(object->llvm) && *ir_name(object->llvm);
}

static void add_variable(Driver *d, const Object *object) {
    LLVMValueRef original = is_variable_of_module(object) ? object->llvm : NULL;
    const Object *first = first_contents(d, object);
    LLVMTypeRef type = LLVMArrayType(LLVMInt8TypeInContext(context_of(d)), (unsigned)object->size);
    LLVMValueRef variable = LLVMAddGlobal(d->code.module, type, original ? ir_name(original) : object->name);
    if (first)
        LLVMSetInitializer(variable, LLVMConstStringInContext(context_of(d), (const char *)first->bytes,
                                                              (unsigned)first->size, true));
    else if (!original)
        LLVMSetInitializer(variable, LLVMConstNull(type));
    if (original)
        LLVMSetThreadLocalMode(variable, LLVMGetThreadLocalMode(original));
    else
        LLVMSetLinkage(variable, LLVMInternalLinkage);
    LLVMSetAlignment(variable, (unsigned)object->align);
    g_hash_table_insert(d->code.variables, GUINT_TO_POINTER(object->id), variable);
}

static LLVMValueRef scalar_constant(const Driver *d, const Type *type, const Cell *value) {
    LLVMValueRef variable = type->kind == TYPE_POINTER ? driver_variable_of(&d->code, *value) : NULL;
    if (value->flags & (CELL_POISON | CELL_UNDEF))
        return LLVMGetUndef(type->llvm);
    if (variable)
        return LLVMConstPointerCast(
            driver_place(&d->code, variable, value->bits - object_with_id(d->machine, value->object)->base),
            type->llvm);
    LLVMValueRef bits = LLVMConstIntOfArbitraryPrecision(LLVMIntTypeInContext(context_of(d), type->bits),
                                                         (unsigned)type->cells, value_words(type, value, 0));
    return (type->kind == TYPE_POINTER ? LLVMConstIntToPtr : LLVMConstBitCast)(bits, type->llvm);
}

static LLVMValueRef constant_of(const Driver *d, const Type *type, const Cell *value) {
    if (type_is_scalar(type))
        return scalar_constant(d, type, value);
    unsigned count = (unsigned)type->count;
    g_autofree LLVMValueRef *elements = g_new(LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++)
        elements[i] = constant_of(d, type_member(type, i).type, value + type_member(type, i).first_cell);
    return type->kind == TYPE_VECTOR  ? LLVMConstVector(elements, count)
           : type->kind == TYPE_ARRAY ? LLVMConstArray(LLVMGetElementType(type->llvm), elements, count)
                                      : LLVMConstNamedStruct(type->llvm, elements, count);
}

static void copy_attributes(LLVMValueRef from, LLVMValueRef to, LLVMAttributeIndex index) {
    unsigned count = LLVMGetAttributeCountAtIndex(from, index);
    g_autofree LLVMAttributeRef *attributes = g_new(LLVMAttributeRef, count + 1);
    LLVMGetAttributesAtIndex(from, index, attributes);
    for (unsigned i = 0; i < count; i++)
        (LLVMIsAFunction(to) ? LLVMAddAttributeAtIndex : LLVMAddCallSiteAttribute)(to, index, attributes[i]);
}

/* Vectors travel in other registers if the processor has them. */
static void copy_processor(LLVMValueRef from, LLVMValueRef to) {
    static const char *const keys[] = {"target-cpu", "target-features", "min-legal-vector-width"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (ir_string_attribute(from, keys[i]))
            LLVMAddTargetDependentFunctionAttr(to, keys[i], ir_string_attribute(from, keys[i]));
}

static LLVMValueRef declare(const Driver *d, const Function *function) {
    LLVMValueRef copy =
        LLVMAddFunction(d->code.module, function->name, LLVMGlobalGetValueType(function->llvm));
    LLVMSetFunctionCallConv(copy, function->convention);
    for (unsigned index = 0; index <= function->parameter_count; index++)
        copy_attributes(function->llvm, copy, index);
    return copy;
}

static void start_body(const Driver *d, LLVMValueRef function) {
    copy_processor(d->recording.function->llvm, function);
    LLVMPositionBuilderAtEnd(d->code.builder, LLVMAppendBasicBlockInContext(context_of(d), function, ""));
}

/* The number of earlier calls. */
static LLVMValueRef count_call(const Driver *d) {
    LLVMBuilderRef builder = d->code.builder;
    LLVMValueRef zero = driver_number(&d->code, 0);
    LLVMValueRef counter = LLVMAddGlobal(d->code.module, LLVMTypeOf(zero), "driver.calls");
    LLVMSetInitializer(counter, zero);
    LLVMSetLinkage(counter, LLVMInternalLinkage);
    LLVMValueRef earlier = LLVMBuildLoad2(builder, LLVMTypeOf(zero), counter, "");
    LLVMBuildStore(builder, LLVMBuildAdd(builder, earlier, driver_number(&d->code, 1), ""), counter);
    return earlier;
}

static void print_call(const Driver *d, LLVMValueRef stub, const OutsideCall *first) {
    const Function *callee = first->callee;
    g_autofree char *opening = g_strconcat("calls ", callee->name, "(", NULL);
    driver_print_text(&d->code, opening);
    for (unsigned i = 0; i < callee->parameter_count; i++) {
        if (i)
            driver_print_text(&d->code, ", ");
        driver_print_value(&d->code, callee->parameters[i].type, LLVMGetParam(stub, i),
                           first->arguments + callee->parameters[i].first_cell, false);
    }
    driver_print_text(&d->code, ")\n");
}

static LLVMValueRef has_numbers_of(const Driver *d, LLVMValueRef stub, const OutsideCall *call) {
    LLVMBuilderRef builder = d->code.builder;
    LLVMValueRef all = LLVMConstAllOnes(LLVMInt1TypeInContext(context_of(d)));
    for (unsigned i = 0; i < call->callee->parameter_count; i++) {
        const Argument *parameter = &call->callee->parameters[i];
        if (parameter->type->kind != TYPE_INTEGER && parameter->type->kind != TYPE_FLOAT)
            continue;
        LLVMTypeRef bits = LLVMIntTypeInContext(context_of(d), parameter->type->bits);
        LLVMValueRef seen = constant_of(d, parameter->type, call->arguments + parameter->first_cell);
        LLVMValueRef is_same =
            LLVMBuildICmp(builder, LLVMIntEQ, LLVMBuildBitCast(builder, LLVMGetParam(stub, i), bits, ""),
                          LLVMConstBitCast(seen, bits), "");
        all = LLVMBuildAnd(builder, is_same, all, "");
    }
    return all;
}

/* It answers as the interpreter was answered: in order, or by its arguments if calls of it may be dropped. */
static void define_stub(const Driver *d, const OutsideCall *first, const OutsideCall *end) {
    LLVMBuilderRef builder = d->code.builder;
    const Type *type = first->callee->result_type;
    LLVMValueRef stub = declare(d, first->callee);
    start_body(d, stub);
    if (!first->is_optional)
        print_call(d, stub, first);
    if (type->kind == TYPE_NOTHING) {
        LLVMBuildRetVoid(builder);
        return;
    }
    LLVMValueRef answer = constant_of(d, type, first->answer), earlier = NULL;
    uint64_t number = 0;
    for (const OutsideCall *call = first + 1; call < end; call++) {
        if (call->callee != first->callee)
            continue;
        earlier = earlier || first->is_optional ? earlier : count_call(d);
        LLVMValueRef is_meant =
            earlier ? LLVMBuildICmp(builder, LLVMIntEQ, earlier, driver_number(&d->code, ++number), "")
                    : has_numbers_of(d, stub, call);
        answer = LLVMBuildSelect(builder, is_meant, constant_of(d, type, call->answer), answer, "");
    }
    LLVMBuildRet(builder, answer);
}

static void make_call(const Driver *d) {
    const Function *function = d->recording.function;
    g_autofree LLVMValueRef *arguments = g_new(LLVMValueRef, function->parameter_count);
    for (unsigned i = 0; i < function->parameter_count; i++)
        arguments[i] = constant_of(d, function->parameters[i].type,
                                   d->recording.arguments + function->parameters[i].first_cell);
    LLVMValueRef call = LLVMBuildCall2(d->code.builder, LLVMGlobalGetValueType(function->llvm),
                                       declare(d, function), arguments, function->parameter_count, "");
    LLVMSetInstructionCallConv(call, function->convention);
    for (unsigned index = 0; index <= function->parameter_count; index++)
        copy_attributes(function->llvm, call, index);
    const Cell *result = machine_result(d->machine);
    driver_print_text(&d->code, result ? "returns " : "returns");
    if (result)
        driver_print_value(&d->code, function->result_type, call, result, true);
    driver_print_text(&d->code, "\n");
}

static void build(Driver *d, const GPtrArray *shared) {
    for (guint i = 0; i < shared->len; i++)
        add_variable(d, shared->pdata[i]);
    const GArray *calls = d->recording.calls;
    for (guint i = 0; i < calls->len; i++) {
        const OutsideCall *call = &g_array_index(calls, OutsideCall, i);
        if (!LLVMGetNamedFunction(d->code.module, call->callee->name))
            define_stub(d, call, call + (calls->len - i));
    }
    LLVMTypeRef status = LLVMInt32TypeInContext(context_of(d));
    start_body(d, LLVMAddFunction(d->code.module, d->entry, LLVMFunctionType(status, NULL, 0, false)));
    make_call(d);
    for (guint i = 0; i < shared->len; i++)
        if (!((const Object *)shared->pdata[i])->is_freed)
            driver_print_memory(&d->code, shared->pdata[i], first_contents(d, shared->pdata[i]));
    LLVMBuildRet(d->code.builder, LLVMConstNull(status));
}

static RivalFinding judge(Machine *m, bool counts, void *user) {
    Driver *d = user;
    g_autoptr(GPtrArray) shared = g_ptr_array_new();
    if (d->has_run || !counts)
        return (RivalFinding){0};
    d->has_run = true;
    d->machine = m;
    d->why_not = m->is_for_gpu                                  ? "it is code for a GPU"
                 : global_is_local(d->recording.function->llvm) ? "the function is not exported"
                 : d->recording.why_not                         ? d->recording.why_not
                 : d->recording.calls->len > MOST_CALLS
                     ? "it makes more than 1,000 calls of undefined functions"
                     : NULL;
    for (guint slot = 0; slot < m->objects->len; slot++) {
        Object *object = m->objects->pdata[slot];
        if (!object || !is_shared(d, object))
            continue;
        if (object->has_fixed_address)
            d->why_not = "it follows a made-up address";
        else if (object->size > LARGEST_VARIABLE)
            d->why_not = "it shares a variable of more than 1 MiB with its caller";
        g_ptr_array_add(shared, object);
    }
    if (!d->why_not)
        build(d, shared);
    return (RivalFinding){0};
}

LLVMModuleRef driver_make(LLVMModuleRef module, const CompareOptions *options, const char **entry,
                          char **why_not) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    g_autoptr(IrBuilder) builder = LLVMCreateBuilderInContext(context);
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    *entry = LLVMGetNamedFunction(module, "main") ? CHECK_WRAPPED_MAIN : "main";
    Driver d = {.code = {LLVMModuleCreateWithNameInContext("driver", context), builder, variables},
                .entry = *entry,
                .why_not = "the call has no certain answer"};
    LLVMSetTarget(d.code.module, LLVMGetTarget(module));
    LLVMSetDataLayout(d.code.module, LLVMGetDataLayoutStr(module));
    Rival rival = recording_start(&d.recording);
    rival.judge = judge;
    Comparison found = compare_with_rival(module, &rival, options);
    *why_not = g_strdup(found.complaint ? found.complaint : d.why_not);
    comparison_clear(&found);
    recording_end(&d.recording);
    return *why_not ? NULL : d.code.module;
}
