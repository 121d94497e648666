#include "server/worker/interpreter/atomics.h"

#include "server/worker/interpreter/floats.h"
#include "server/worker/interpreter/integers.h"
#include "server/worker/interpreter/memory.h"
#include "server/worker/interpreter/operations.h"

enum { MOST_ATOMIC_CELLS = 16 };

typedef struct {
    const char *name;
    int operation;
} Change;

static const Change changes[] = {{"add", INT_ADD},
                                 {"sub", INT_SUB},
                                 {"and", INT_AND},
                                 {"nand", INT_AND},
                                 {"or", INT_OR},
                                 {"xor", INT_XOR},
                                 {"max", INT_SMAX},
                                 {"min", INT_SMIN},
                                 {"umax", INT_UMAX},
                                 {"umin", INT_UMIN},
                                 {"usub_sat", INT_USUB_SAT},
                                 {"fadd", FLOAT_ADD},
                                 {"fsub", FLOAT_SUB},
                                 {"fmax", FLOAT_MAXNUM},
                                 {"fmin", FLOAT_MINNUM},
                                 {"fmaximum", FLOAT_MAXIMUM},
                                 {"fminimum", FLOAT_MINIMUM}};

/* The changes that depend on a comparison. */
static Cell wrapped(Machine *m, const char *name, const Type *type, Cell old, Cell operand) {
    uint64_t bits = g_str_equal(name, "uinc_wrap") ? (old.bits >= operand.bits ? 0 : old.bits + 1)
                    : g_str_equal(name, "udec_wrap")
                        ? (!old.bits || old.bits > operand.bits ? operand.bits : old.bits - 1)
                        : (old.bits >= operand.bits ? old.bits - operand.bits : old.bits);
    if (type->cells > 1 || !(g_str_has_suffix(name, "_wrap") || g_str_equal(name, "usub_cond")))
        UNSUPPORTED(m, "atomicrmw %s on this type", name);
    return cell_blurred(bits, old.open | operand.open ? low_bits(type->bits) : 0, old.flags | operand.flags);
}

static void change_lane(Machine *m, const char *name, const Type *type, const Cell *old, const Cell *operand,
                        Cell *changed) {
    const Change *change = changes;
    while (change < changes + G_N_ELEMENTS(changes) && !g_str_equal(change->name, name))
        change++;
    if (g_str_equal(name, "xchg"))
        cells_copy(changed, operand, type->cells);
    else if (change == changes + G_N_ELEMENTS(changes))
        *changed = wrapped(m, name, type, *old, *operand);
    else if (type->kind == TYPE_FLOAT)
        float_operate(m, change->operation, STEP_FLUSHES_SUBNORMALS, type, old, operand, NULL, changed);
    else
        integer_operate(m, change->operation, 0, type, old, operand, NULL, changed);
    for (size_t i = 0; g_str_equal(name, "nand") && i < type->cells; i++)
        changed[i] = (Cell){.bits = changed[i].bits ^ type_cell_mask(type, i),
                            .open = changed[i].open,
                            .flags = changed[i].flags & ~CELL_NONZERO};
}

void atomic_change(Machine *m, const Step *step, const Registers *registers) {
    const Type *type = step->type;
    Cell pointer = *operand_cells(registers, step->a), *old = operand_cells(registers, step->result),
         changed[MOST_ATOMIC_CELLS];
    if (type->cells > MOST_ATOMIC_CELLS)
        UNSUPPORTED(m, "an atomicrmw of more than %d words", MOST_ATOMIC_CELLS);
    memory_load(m, type, pointer, step->align, old);
    for (size_t at = 0; at < type->cells; at += type->element->cells)
        change_lane(m, step->text, type->element, old + at, operand_cells(registers, step->b) + at,
                    changed + at);
    memory_store(m, type, pointer, step->align, changed);
}

void atomic_compare_and_exchange(Machine *m, const Step *step, const Registers *registers) {
    const Type *type = step->from;
    Cell pointer = *operand_cells(registers, step->a), *old = operand_cells(registers, step->result),
         *is_equal = old + type->cells;
    memory_load(m, type, pointer, step->align, old);
    *is_equal = integer_compare(m, LLVMIntEQ, 0, type, old, operand_cells(registers, step->b));
    if (is_equal->open)
        machine_doubt(m, "a cmpxchg of values that are not certain");
    if (is_equal->bits)
        memory_store(m, type, pointer, step->align, operand_cells(registers, step->c));
}
