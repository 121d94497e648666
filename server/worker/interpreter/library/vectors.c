/* The intrinsics that work across the lanes of a vector. */
#include "server/worker/interpreter/floats.h"
#include "server/worker/interpreter/integers.h"
#include "server/worker/interpreter/library/library.h"

enum { ONE_POINTER, MANY_POINTERS, PACKED };

static void reduce(Machine *m, const Invocation *call) {
    const Type *type = call->step->type;
    /* A starting value is as good as a first lane, since the arguments' cells lie in a row. */
    cells_copy(call->result, call->cells, type->cells);
    for (const Cell *lane = call->cells + type->cells; lane < call->cells + call->step->call->cells;
         lane += type->cells)
        if (type->kind == TYPE_FLOAT)
            float_operate(m, call->detail, call->step->flags, type, call->result, lane, NULL, call->result);
        else
            integer_operate(m, call->detail, 0, type, call->result, lane, NULL, call->result);
}

static bool is_active(Machine *m, const Cell *mask, size_t lane) {
    if (mask[lane].open)
        machine_doubt(m, "a mask that is not certain");
    return mask[lane].bits;
}

/* `index` is that of the pointer. The alignment is the next argument, or an attribute where there is no such
 * one. */
static void access_lanes(Machine *m, const Invocation *call, size_t index, const Type *type, Cell *loaded) {
    const Type *lane = type->element;
    const ExtPromises *promises = call->step->call->arguments[index].promises;
    bool has_align = call->step->call->count == 4;
    const Cell *mask = argument_cells(call, index + 1 + has_align), *pointers = argument_cells(call, index);
    uint64_t align = MAX(has_align  ? argument_cells(call, index + 1)->bits
                         : promises ? promises->align
                                    : 1,
                         1);
    if (lane->bits % 8)
        UNSUPPORTED(m, "a masked access to lanes that are no whole bytes");
    for (size_t i = 0, count = 0; i < type->count; i++) {
        if (!is_active(m, mask, i))
            continue;
        uint64_t offset =
            call->detail == MANY_POINTERS ? 0 : (call->detail == PACKED ? count++ : i) * lane->store_size;
        Cell pointer = pointer_plus(pointers[call->detail == MANY_POINTERS ? i : 0], offset);
        uint64_t lane_align = (align | offset) & -(align | offset);
        if (loaded)
            memory_load(m, lane, pointer, lane_align, loaded + i * lane->cells);
        else
            memory_store(m, lane, pointer, lane_align, call->cells + i * lane->cells);
    }
}

static void load_masked(Machine *m, const Invocation *call) {
    cells_copy(call->result, argument_cells(call, call->step->call->count - 1), call->step->type->cells);
    access_lanes(m, call, 0, call->step->type, call->result);
}

static void store_masked(Machine *m, const Invocation *call) {
    access_lanes(m, call, 1, argument_type(call, 0), NULL);
}

static void reverse(G_GNUC_UNUSED Machine *m, const Invocation *call) {
    const Type *type = call->step->type;
    for (size_t i = 0, width = type->element->cells; i < type->count; i++)
        cells_copy(call->result + i * width, call->cells + (type->count - 1 - i) * width, width);
}

static void interleave(G_GNUC_UNUSED Machine *m, const Invocation *call) {
    const Type *type = argument_type(call, 0);
    size_t width = type->element->cells, lanes = call->step->call->cells / width, parts = 2;
    for (size_t i = 0; i < lanes; i++) {
        size_t apart = i % parts * (lanes / parts) + i / parts;
        cells_copy(call->result + (call->detail ? i : apart) * width,
                   call->cells + (call->detail ? apart : i) * width, width);
    }
}

static void move_part(Machine *m, const Invocation *call) {
    bool inserts = call->detail;
    const Type *whole = argument_type(call, 0), *part = inserts ? argument_type(call, 1) : call->step->type;
    uint64_t first = number_argument(m, call, 1 + inserts) * whole->element->cells;
    cells_copy(call->result, call->cells + (inserts ? 0 : first), call->step->type->cells);
    if (inserts)
        cells_copy(call->result + first, argument_cells(call, 1), part->cells);
}

static void number_lanes(G_GNUC_UNUSED Machine *m, const Invocation *call) {
    const Type *type = call->step->type;
    cells_fill(call->result, cell_of(0), type->cells);
    for (size_t i = 0; i < type->count; i++)
        call->result[i * type->element->cells].bits = i & low_bits(type->element->bits);
}

const Builtin vector_builtins[] = {{"llvm.vector.reduce.add", NULL, reduce, INT_ADD},
                                   {"llvm.vector.reduce.mul", NULL, reduce, INT_MUL},
                                   {"llvm.vector.reduce.and", NULL, reduce, INT_AND},
                                   {"llvm.vector.reduce.or", NULL, reduce, INT_OR},
                                   {"llvm.vector.reduce.xor", NULL, reduce, INT_XOR},
                                   {"llvm.vector.reduce.smax", NULL, reduce, INT_SMAX},
                                   {"llvm.vector.reduce.smin", NULL, reduce, INT_SMIN},
                                   {"llvm.vector.reduce.umax", NULL, reduce, INT_UMAX},
                                   {"llvm.vector.reduce.umin", NULL, reduce, INT_UMIN},
                                   {"llvm.vector.reduce.fadd", NULL, reduce, FLOAT_ADD},
                                   {"llvm.vector.reduce.fmul", NULL, reduce, FLOAT_MUL},
                                   {"llvm.vector.reduce.fmax", NULL, reduce, FLOAT_MAXNUM},
                                   {"llvm.vector.reduce.fmin", NULL, reduce, FLOAT_MINNUM},
                                   {"llvm.vector.reduce.fmaximum", NULL, reduce, FLOAT_MAXIMUM},
                                   {"llvm.vector.reduce.fminimum", NULL, reduce, FLOAT_MINIMUM},
                                   {"llvm.masked.load", NULL, load_masked, ONE_POINTER},
                                   {"llvm.masked.store", NULL, store_masked, ONE_POINTER},
                                   {"llvm.masked.gather", NULL, load_masked, MANY_POINTERS},
                                   {"llvm.masked.scatter", NULL, store_masked, MANY_POINTERS},
                                   {"llvm.masked.expandload", NULL, load_masked, PACKED},
                                   {"llvm.masked.compressstore", NULL, store_masked, PACKED},
                                   {"llvm.vector.reverse", NULL, reverse, 0},
                                   {"llvm.experimental.vector.reverse", NULL, reverse, 0},
                                   {"llvm.vector.interleave2", NULL, interleave, true},
                                   {"llvm.vector.deinterleave2", NULL, interleave, false},
                                   {"llvm.vector.insert", NULL, move_part, true},
                                   {"llvm.vector.extract", NULL, move_part, false},
                                   {"llvm.stepvector", NULL, number_lanes, 0},
                                   {"llvm.experimental.stepvector", NULL, number_lanes, 0},
                                   {NULL, NULL, NULL, 0}};
