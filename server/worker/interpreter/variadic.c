#include "server/worker/interpreter/variadic.h"

#include "server/worker/interpreter/memory.h"

enum { AREA_ALIGN = 64, X86_64_INTEGER_REGISTER_BYTES = 48, X86_64_REGISTER_BYTES = 176 };

typedef struct {
    const char *target;
    unsigned list_size, cursor_at; /* a list of size 0 is only the cursor */
    unsigned slot, most_align;     /* a slot of 0 is a pointer's size */
} Convention;

static const Convention *convention_of(Machine *m) {
    static const Convention plain = {"", 0, 0, 0, 16}, windows = {"", 0, 0, 0, 8};
    static const Convention conventions[] = {{"x86_64", 24, 8, 8, AREA_ALIGN},
                                             {"aarch64", 32, 0, 8, 16},
                                             {"i386", 0, 0, 4, 4},
                                             {"i686", 0, 0, 4, 4},
                                             {"amdgcn", 0, 0, 4, 4},
                                             {"arm64", 0, 0, 8, 16},
                                             {"arm", 0, 0, 4, 8},
                                             {"thumb", 0, 0, 4, 8},
                                             {"nvptx", 0, 0, 1, 16},
                                             {"riscv", 0, 0, 0, 16},
                                             {"wasm", 0, 0, 4, 16},
                                             {"powerpc64", 0, 0, 8, 16},
                                             {"mips", 0, 0, 0, 16},
                                             {"loongarch", 0, 0, 0, 16}};
    const char *triple = LLVMGetTarget(m->module);
    if (!*triple || (machine_targets(m, "aarch64") && strstr(triple, "apple")))
        return &plain;
    if (m->pointer_bits == 64 && (strstr(triple, "windows") || strstr(triple, "mingw")))
        return &windows;
    for (size_t i = 0; i < G_N_ELEMENTS(conventions); i++)
        if (machine_targets(m, conventions[i].target) && (!conventions[i].list_size || m->pointer_bits == 64))
            return &conventions[i];
    UNSUPPORTED(m, "variable arguments on %s", triple);
}

/* Moves `next` past an argument, and gives the place where that starts. */
static uint64_t place_argument(Machine *m, uint64_t *next, const Type *type, uint64_t least_align) {
    const Convention *convention = convention_of(m);
    uint64_t slot = convention->slot ? convention->slot : m->pointer_bits / 8;
    uint64_t align = MAX(
        slot, MIN(MAX(least_align, LLVMABIAlignmentOfType(m->layout, type->llvm)), convention->most_align));
    uint64_t start = (*next + align - 1) & -align;
    *next = (start + type->size + slot - 1) & -slot;
    return m->is_big_endian && type->size < slot ? *next - type->size : start;
}

static const Type *passed_type(Machine *m, const Argument *argument, uint64_t *align) {
    bool is_copied = argument->promises && argument->promises->byval;
    *align = is_copied ? argument->promises->align : 0;
    return is_copied ? machine_object_type(m, argument->promises->byval) : argument->type;
}

Object *variadic_store(Machine *m, const Call *call, const Cell *cells) {
    uint64_t size = 0, next = 0, align = 0;
    for (uint32_t i = call->fixed_count; i < call->count; i++) {
        const Type *type = passed_type(m, &call->arguments[i], &align);
        place_argument(m, &size, type, align);
    }
    Object *area = object_new(m, OBJECT_STACK, size, AREA_ALIGN, m->pointer_bits);
    object_touch(m, area);
    for (const Argument *argument = call->arguments + call->fixed_count;
         argument < call->arguments + call->count; argument++) {
        const Type *type = passed_type(m, argument, &align);
        uint64_t offset = place_argument(m, &next, type, align);
        if (argument->promises && argument->promises->byval)
            memory_copy(m, pointer_plus(object_pointer(area), offset), cells[argument->first_cell],
                        type->size);
        else
            memory_put_value(m, type, (Place){area, offset}, cells + argument->first_cell);
    }
    return area;
}

void variadic_start(Machine *m, Cell list, Cell area) {
    const Convention *convention = convention_of(m);
    memory_fill(m, list, cell_of(0), convention->list_size);
    memory_write_pointer(m, pointer_plus(list, convention->cursor_at), area);
    if (convention->cursor_at) {
        memory_write(m, list, 4, cell_of(X86_64_INTEGER_REGISTER_BYTES));
        memory_write(m, pointer_plus(list, 4), 4, cell_of(X86_64_REGISTER_BYTES));
    }
}

void variadic_copy(Machine *m, Cell to, Cell from) {
    memory_copy(m, to, from, MAX(convention_of(m)->list_size, m->pointer_bits / 8));
}

void variadic_take(Machine *m, Cell *cursor, const Type *type, Cell *value) {
    Cell pointer = *cursor;
    pointer.bits = place_argument(m, &cursor->bits, type, 0);
    /* For a function's attributes, only the list counts as memory. */
    guint guards = m->thread->guards->len;
    m->thread->guards->len = 0;
    memory_load(m, type, pointer, 1, value);
    m->thread->guards->len = guards;
}

void variadic_next(Machine *m, Cell list, const Type *type, Cell *value) {
    Cell at = pointer_plus(list, convention_of(m)->cursor_at), cursor = memory_read_pointer(m, at);
    variadic_take(m, &cursor, type, value);
    memory_write_pointer(m, at, cursor);
}

Cell variadic_cursor_of_argument(Machine *m, Cell argument) {
    const Convention *convention = convention_of(m);
    return convention->list_size ? memory_read_pointer(m, pointer_plus(argument, convention->cursor_at))
                                 : argument;
}
