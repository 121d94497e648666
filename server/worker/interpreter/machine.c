#include "server/worker/interpreter/machine.h"

#include "passes/ir.h"

void machine_end(Machine *m, Outcome outcome, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(m->run.message);
    m->run.message = message;
    m->run.outcome = outcome;
    longjmp(*m->escape, 1);
}

void machine_exit(Machine *m, Cell status) {
    for (guint i = 0; i < m->thread->frames->len; i++)
        if (g_array_index(m->thread->frames, Frame, i).effects & EXT_WILL_RETURN)
            machine_doubt(m, "an exit from a function that is marked willreturn");
    if (status.flags & CELL_POISON)
        UNDEFINED(m, "an exit with a status that is poison");
    m->run.has_exited = true;
    m->run.exit_status = status;
    longjmp(*m->escape, 1);
}

void machine_check_open(Machine *m, Cell cell, const char *use) {
    if (cell.flags & CELL_POISON)
        UNDEFINED(m, "%s poison", use);
    if (cell.flags & CELL_UNDEF)
        UNDEFINED(m, "%s a value that is undef or uninitialised", use);
    if (cell.flags & CELL_UNSURE)
        machine_doubt(m, "a value that may be undef or poison");
    m->run.has_chosen = true;
}

void machine_take_memory(Machine *m, uint64_t bytes) {
    if (bytes > MOST_MEMORY - m->run.memory_used)
        UNSUPPORTED(m, "more than %d MiB of memory", MOST_MEMORY >> 20);
    m->run.memory_used += bytes;
}

bool machine_attempt(Machine *m, void (*work)(Machine *m, void *user), void *user) {
    jmp_buf here, *outer = m->escape;
    m->escape = &here;
    if (setjmp(here)) {
        m->escape = outer;
        return false;
    }
    work(m, user);
    m->escape = outer;
    return true;
}

void *machine_keep(Machine *m, size_t size) {
    void *memory = g_malloc0(MAX(size, 1));
    g_ptr_array_add(m->kept, memory);
    return memory;
}

static noreturn void refuse_type(Machine *m, LLVMTypeRef type, const char *what) {
    char *printed = LLVMPrintTypeToString(type), name[80];
    g_strlcpy(name, printed, sizeof name);
    LLVMDisposeMessage(printed);
    UNSUPPORTED(m, "%s %s", what, name);
}

const Type *machine_object_type(Machine *m, LLVMTypeRef llvm) {
    const Type *type = type_of(m->types, m->layout, llvm);
    if (type->kind == TYPE_UNSUPPORTED)
        refuse_type(m, llvm, "the type");
    return type;
}

const Type *machine_type(Machine *m, LLVMTypeRef llvm) {
    const Type *type = machine_object_type(m, llvm);
    if (type->cells > MOST_CELLS)
        refuse_type(m, llvm, "a value as large as");
    return type;
}

const ExtPromises *machine_promises(Machine *m, LLVMValueRef holder, int parameter) {
    ExtPromises promises;
    return ext_promises(holder, parameter, &promises)
               ? memcpy(machine_keep(m, sizeof promises), &promises, sizeof promises)
               : NULL;
}

Function *machine_function(Machine *m, LLVMValueRef llvm) {
    Function *function = g_hash_table_lookup(m->functions, llvm);
    if (function)
        return function;
    LLVMTypeRef type = LLVMGlobalGetValueType(llvm);
    const char *intrinsic = ext_intrinsic_name(llvm);
    function = machine_keep(m, sizeof *function);
    *function = (Function){.llvm = llvm,
                           .name = intrinsic ? intrinsic : ir_name(llvm),
                           .is_defined = !LLVMIsDeclaration(llvm),
                           .is_variadic = LLVMIsFunctionVarArg(type),
                           .is_intrinsic = intrinsic != NULL,
                           .has_library_name = !intrinsic && ext_is_library_function(llvm),
                           .convention = LLVMGetFunctionCallConv(llvm),
                           .effects = ext_effects(llvm),
                           .parameter_count = LLVMCountParams(llvm),
                           .parameters = machine_keep(m, LLVMCountParams(llvm) * sizeof(Argument)),
                           .result_type = machine_type(m, LLVMGetReturnType(type)),
                           .result_promises = machine_promises(m, llvm, EXT_OF_RESULT)};
    for (unsigned i = 0; i < function->parameter_count; i++) {
        const Type *parameter = machine_type(m, LLVMTypeOf(LLVMGetParam(llvm, i)));
        function->parameters[i] = (Argument){function->parameter_cells << 1, function->parameter_cells,
                                             parameter, machine_promises(m, llvm, (int)i)};
        function->parameter_cells += parameter->cells;
    }
    g_hash_table_insert(m->functions, llvm, function);
    return function;
}
