#include "server/worker/interpreter/promises.h"

#include "passes/llvm_features.h"
#include "server/worker/interpreter/floats.h"
#include "server/worker/interpreter/memory.h"

typedef struct {
    Machine *machine;
    const ExtPromises *promises;
    Cell *value;
    const char *broken; /* the name of a promise */
} Inspection;

static bool is_in_ranges(const ExtPromises *promises, const Type *type, const Cell *value) {
    const uint64_t *words = value_words(type, value, 0);
    for (const uint64_t *first = promises->ranges;
         first < promises->ranges + 2 * promises->range_count * type->cells; first += 2 * type->cells) {
        const uint64_t *end = first + type->cells;
        bool is_after = ext_int_compare(type->bits, words, first, false) >= 0,
             is_before = ext_int_compare(type->bits, words, end, false) < 0;
        if (ext_int_compare(type->bits, first, end, false) <= 0 ? is_after && is_before
                                                                : is_after || is_before)
            return true;
    }
    return false;
}

static void inspect_scalar(void *user, const Type *type, size_t first_cell) {
    Inspection *inspection = user;
    const ExtPromises *promises = inspection->promises;
    Cell *value = inspection->value + first_cell, summary = cells_summary(value, type->cells);
    const char *broken = NULL;
    bool may_break = false;
    if (type->kind == TYPE_POINTER) {
        const Object *object = object_with_id(inspection->machine, value->object);
        broken = promises->nonnull && !value->bits                        ? "nonnull"
                 : promises->align && value->bits & (promises->align - 1) ? "align"
                                                                          : NULL;
        may_break = summary.open && (promises->nonnull || promises->align > 1);
        if (!broken && object && promises->align > object->align)
            machine_doubt(inspection->machine, "an object being more aligned than it must be");
    } else if (type->kind == TYPE_INTEGER && promises->range_count) {
        broken = is_in_ranges(promises, type, value) ? NULL : "range";
        may_break = summary.open;
    } else if (type->kind == TYPE_FLOAT && promises->nofpclass) {
        Cell is_excluded = float_is_in(promises->nofpclass, type, value);
        broken = is_excluded.bits ? "nofpclass" : NULL;
        may_break = is_excluded.open;
    }
    if (summary.flags & CELL_POISON || (!broken && !may_break))
        return;
    for (size_t i = 0; i < type->cells; i++)
        value[i] = may_break ? (Cell){.bits = value[i].bits,
                                      .open = UINT64_MAX,
                                      .object = type->kind == TYPE_POINTER ? value[i].object : 0,
                                      .tag = value[i].tag,
                                      .flags = CELL_UNSURE}
                             : POISON;
    if (!may_break)
        inspection->broken = broken;
}

static void check_defined(Machine *m, const Type *type, const Cell *value, const char *role) {
    unsigned flags = cells_summary(value, type->cells).flags;
    if (flags & (CELL_POISON | CELL_UNDEF))
        UNDEFINED(m, "%s that must be defined is %s", role,
                  flags & CELL_POISON ? "poison" : "undef or uninitialised");
    if (flags & CELL_UNSURE)
        machine_doubt(m, "a value that may be undef or poison");
}

static void check_dereferenceable(Machine *m, Cell pointer, uint64_t size, const char *role) {
    const Object *object = memory_object_of(m, pointer);
    uint64_t offset = object ? pointer.bits - object->base : 0;
    bool is_inside = object && offset <= object->size && size <= object->size - offset;
    bool is_unknown = object ? !is_inside && (object->may_be_larger || object->kind == OBJECT_CODE)
                             : !pointer.object && (pointer.bits || m->has_valid_null);
    if (is_unknown)
        UNSUPPORTED(m, "%s that is said to be dereferenceable beyond the memory that is known", role);
    if (!is_inside || object->is_freed)
        UNDEFINED(m, "%s that is marked dereferenceable(%" G_GUINT64_FORMAT ") is not", role, size);
}

static void apply(Machine *m, const ExtPromises *promises, const Type *type, Cell *value, const char *role,
                  bool must_hold) {
    bool is_pointer = type->kind == TYPE_POINTER;
    bool must_be_defined =
        promises->noundef || (is_pointer && (promises->dereferenceable || promises->dereferenceable_or_null));
    if (must_be_defined)
        check_defined(m, type, value, role);
    if (promises->nonnull || (promises->align && !promises->byval) || promises->range_count ||
        promises->nofpclass) {
        Inspection inspection = {m, promises, value, NULL};
        type_each_scalar(type, 0, inspect_scalar, &inspection);
        if (inspection.broken && (must_be_defined || must_hold))
            UNDEFINED(m, "%s breaks the promise of its %s", role, inspection.broken);
        if (must_be_defined)
            check_defined(m, type, value, role);
    }
    uint64_t size =
        is_pointer ? MAX(promises->dereferenceable, value->bits ? promises->dereferenceable_or_null : 0) : 0;
    if (size)
        check_dereferenceable(m, *value, size, role);
}

void promises_apply(Machine *m, const ExtPromises *promises, const Type *type, Cell *value,
                    const char *role) {
    if (promises)
        apply(m, promises, type, value, role, false);
}

void promises_apply_to_load(Machine *m, const Step *load, Cell *value) {
    apply(m, load->promises, load->type, value, "a loaded value", !BROKEN_METADATA_GIVES_POISON);
}
