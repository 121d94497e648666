#include "server/worker/check/refinement.h"

#include "passes/ir.h"
#include "server/worker/interpreter/objects.h"

typedef enum { AGREES, UNCERTAIN, DIFFERS } Agreement;

/* Only objects that the outside knows by name have a counterpart. Passes may replace any other one. */
static Agreement compare_addresses(const Trial *trial, Cell source, Cell target) {
    const Object *first = object_with_id(trial->source, source.object),
                 *second = object_with_id(trial->target, target.object);
    if (source.object && (!first || first->is_freed))
        return AGREES;
    if (target.flags & (CELL_POISON | CELL_UNDEF))
        return DIFFERS;
    if (!source.object || !target.object) {
        Cell number = source.object ? target : source;
        return number.open || number.bits ? UNCERTAIN : DIFFERS;
    }
    /* Passes may merge equal functions, and whether two are equal cannot be told. */
    if (first->kind == OBJECT_CODE && LLVMIsAFunction(first->llvm) && (!first->name || first->may_be_merged))
        return second && second->kind == OBJECT_CODE &&
                       g_str_equal(ir_name(first->llvm), ir_name(second->llvm))
                   ? AGREES
                   : UNCERTAIN;
    if (!first->name || first->may_be_merged)
        return AGREES;
    if (!second || (!second->name && second->kind <= OBJECT_CODE))
        return UNCERTAIN;
    return !g_strcmp0(first->name, second->name) && source.bits - first->base == target.bits - second->base
               ? AGREES
               : DIFFERS;
}

static Agreement compare_cells(const Trial *trial, Cell source, Cell target) {
    /* LLVM does not yet keep undef from becoming poison. */
    if (source.flags & CELL_POISON ||
        (source.flags & CELL_UNDEF && (target.flags & CELL_POISON || target.object)))
        return AGREES;
    if (source.flags & CELL_UNSURE || target.flags & CELL_UNSURE)
        return source.bits == target.bits && !(target.flags & CELL_POISON) ? AGREES : UNCERTAIN;
    if (source.object || target.object)
        return compare_addresses(trial, source, target);
    uint64_t undef = target.flags & CELL_UNDEF ? target.open : 0,
             unequal = (source.bits ^ target.bits) | undef;
    if (target.flags & CELL_POISON || (undef | (unequal & ~target.open)) & ~source.open)
        return DIFFERS;
    return unequal & ~(source.flags & CELL_UNDEF ? source.open : 0) ? UNCERTAIN : AGREES;
}

bool cell_refines(Trial *trial, Cell source, Cell target) {
    Agreement agreement = compare_cells(trial, source, target);
    trial->finding.is_uncertain |= agreement == UNCERTAIN;
    return agreement != DIFFERS;
}

typedef struct {
    Trial *trial;
    const Cell *source, *target;
    bool refines;
} Values;

static void compare_scalars(void *user, const Type *scalar, size_t first_cell) {
    Values *values = user;
    Trial *trial = values->trial;
    const Cell *source = values->source + first_cell, *target = values->target + first_cell;
    const Cell summary = cells_summary(source, scalar->cells);
    if (scalar->kind == TYPE_POINTER)
        values->refines &= cell_refines(trial, address_of_pointer(trial->source, *source, scalar->bits),
                                        address_of_pointer(trial->target, *target, scalar->bits));
    else if (!(summary.flags & CELL_UNDEF && target->flags & CELL_POISON))
        for (size_t i = 0; i < scalar->cells; i++)
            values->refines &= cell_refines(trial, source[i], target[i]);
}

bool value_refines(Trial *trial, const Type *type, const Cell *source, const Cell *target) {
    Values values = {trial, source, target, true};
    type_each_scalar(type, 0, compare_scalars, &values);
    return values.refines;
}
