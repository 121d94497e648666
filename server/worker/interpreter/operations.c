#include "server/worker/interpreter/operations.h"

#include "passes/llvm_features.h"
#include "server/worker/interpreter/floats.h"
#include "server/worker/interpreter/integers.h"
#include "server/worker/interpreter/objects.h"

/* A getelementptr on its way through the indices. */
typedef struct {
    Cell pointer;
    const Object *object;
    unsigned flags, bits;
    int64_t offset;
    bool has_moved, may_wrap /* or not, by where the object lies */;
    Cell indices; /* their summary */
} Walk;

static bool is_in_bounds(const Object *object, uint64_t address) {
    return object->may_be_larger || object->kind == OBJECT_CODE || address - object->base <= object->size;
}

/* False if a flag is broken. */
static bool advance(Machine *m, Walk *walk, const Type *type, const Cell *index, uint64_t scale) {
    if (type->cells > 1)
        UNSUPPORTED(m, "an index of more than 64 bits");
    walk->indices.open |= scale ? index->open : 0;
    walk->indices.flags |= scale || index->flags & CELL_POISON ? index->flags : 0;
    unsigned bits = walk->bits;
    int64_t number = sign_extend(index->bits, type->bits);
    uint64_t mask = low_bits(bits), cut = (uint64_t)number & mask, bytes = 0, sum = 0, address = 0;
    unsigned broken = type->bits <= bits ? 0
                                         : (sign_extend(cut, bits) != number ? EXT_NSW : 0) |
                                               (cut != index->bits ? EXT_NUW : 0);
    broken |= narrow_operate(INT_MUL, bits, cut, scale & mask, &bytes);
    broken |= narrow_operate(INT_ADD, bits, (uint64_t)walk->offset & mask, bytes, &sum);
    bool carries = narrow_operate(INT_ADD, bits, walk->pointer.bits & mask, bytes, &address) & EXT_NUW;
    bool is_far = walk->object && !offset_is_near(sign_extend((address - walk->object->base) & mask, bits),
                                                  walk->object->size);
    walk->may_wrap |= is_far && walk->flags;
    if (!is_far)
        broken |= (carries ? EXT_NUW : 0) | (carries != (sign_extend(bytes, bits) < 0) ? EXT_NSW : 0);
    walk->has_moved |= bytes != 0;
    if (bytes && walk->object &&
        !(is_in_bounds(walk->object, walk->pointer.bits) &&
          is_in_bounds(walk->object, (walk->pointer.bits & ~mask) | address)))
        broken |= EXT_INBOUNDS;
    walk->offset = (int64_t)sum;
    walk->pointer.bits = (walk->pointer.bits & ~mask) | address;
    return !(broken & walk->flags);
}

static Cell element_pointer(Machine *m, const Step *step, const Registers *registers, size_t lane) {
    const Type *type = step->type->element;
    Cell base = operand_cells(registers, step->a)[type_is_scalar(step->from) ? 0 : lane];
    Walk walk = {.pointer = base,
                 .object = object_with_id(m, base.object),
                 .flags = step->flags,
                 .bits = type->index_bits};
    for (const Index *index = step->indices; index < step->indices + step->count; index++) {
        const Cell *cells =
            operand_cells(registers, index->operand) + (type_is_scalar(index->type) ? 0 : lane);
        if (!advance(m, &walk, index->type->element, cells, index->scale))
            return POISON;
    }
    if (G_LIKELY(walk.object && !base.open && !walk.indices.flags && !walk.indices.open && !walk.may_wrap))
        return walk.pointer;
    unsigned flags = base.flags | walk.indices.flags;
    bool checks_bounds = step->flags & EXT_INBOUNDS && walk.has_moved;
    if (flags & CELL_POISON ||
        (checks_bounds && !base.open && !base.bits && !type->address_space && !m->has_valid_null))
        return POISON;
    if (!walk.has_moved && !walk.indices.open)
        return base;
    /* The address stays real, and keeps its object, but it is no longer certain. */
    bool is_open = base.open || walk.indices.open;
    if (flags & (CELL_UNDEF | CELL_UNSURE) || (is_open && step->flags) || walk.may_wrap ||
        (checks_bounds && base.object && !walk.object))
        walk.pointer.flags = CELL_UNSURE;
    if (is_open || walk.pointer.flags)
        walk.pointer.open = walk.pointer.flags ? UINT64_MAX : low_bits(type->bits);
    return walk.pointer;
}

void operate_select(const Type *type, Cell condition, const Cell *yes, const Cell *no, Cell *result) {
    const Cell *taken = condition.bits ? yes : no, *other = condition.bits ? no : yes;
    for (size_t i = 0; i < type->cells; i++) {
        Cell cell = taken[i];
        bool are_equal =
            cell.bits == other[i].bits && cell.object == other[i].object && !cell.open && !other[i].open;
        if (condition.flags & CELL_POISON) {
            cell = POISON;
        } else if (condition.open && !(cell.flags & CELL_POISON) &&
                   !(are_equal && !(condition.flags & CELL_UNSURE))) {
            bool is_unsure = condition.flags || cell.flags || other[i].flags || !type_is_scalar(type);
            cell = is_unsure ? cell_unsure(cell.bits) : cell_chosen(cell.bits, type_cell_mask(type, i));
        }
        result[i] = cell;
    }
}

static void freeze_scalar(void *value, const Type *scalar, size_t first_cell) {
    for (size_t i = 0; i < scalar->cells; i++) {
        Cell *cell = (Cell *)value + first_cell + i;
        if (cell->flags & (CELL_UNDEF | CELL_POISON | CELL_UNSURE))
            *cell = cell_chosen(cell->bits, cell->open & type_cell_mask(scalar, i));
    }
}

static Cell cast_address_space(Machine *m, Cell pointer, const Type *type) {
    if (pointer.object && pointer.bits > low_bits(type->bits))
        UNSUPPORTED(m, "an address that does not fit into address space %u", type->address_space);
    /* What becomes of null, or of another number, is up to the target. */
    return pointer.object
               ? pointer
               : cell_blurred(pointer.bits & low_bits(type->bits), low_bits(type->bits), pointer.flags);
}

static void operate_on_lane(Machine *m, const Step *step, const Cell *a, const Cell *b, Cell *result) {
    const Type *type = step->type->element, *from = step->from->element;
    Cell address;
    switch (step->kind) {
    case STEP_INTEGER:
        integer_operate(m, step->detail, step->flags, type, a, b, NULL, result);
        break;
    case STEP_ICMP:
        *result = integer_compare(m, step->detail, step->flags, from, a, b);
        break;
    case STEP_RESIZE:
        integer_resize(from, a, type, step->detail, step->flags, result);
        break;
    case STEP_FLOAT:
        float_operate(m, step->detail, step->flags, type, a, step->detail == FLOAT_NEG ? NULL : b, NULL,
                      result);
        break;
    case STEP_FCMP:
        *result = float_compare(step->detail, step->flags, from, a, b);
        break;
    case STEP_CONVERT:
        float_convert(step->detail, step->flags, false, from, a, type, result);
        break;
    case STEP_PTR_TO_INT:
        address = address_of_pointer(m, *a, from->bits);
        integer_resize(from, &address, type, false, 0, result);
        break;
    case STEP_INT_TO_PTR:
        integer_resize(from, a, type, false, 0, result);
        *result = pointer_of_address(*result);
        break;
    case STEP_CAST_SPACE:
        *result = cast_address_space(m, *a, type);
        break;
    default:
        float_apply_flags(step->flags, type, result);
        break;
    }
}

static void select_lanes(const Step *step, const Registers *registers, Cell *result) {
    const Cell *condition = operand_cells(registers, step->a), *yes = operand_cells(registers, step->b),
               *no = operand_cells(registers, step->c);
    const Type *part = type_is_scalar(step->from) ? step->type : step->type->element;
    for (size_t lane = 0, at = 0; lane < step->from->count; lane++, at += part->cells)
        operate_select(part, condition[lane], yes + at, no + at, result + at);
    for (size_t lane = 0; step->flags && step->type->kind <= TYPE_VECTOR && lane < step->type->count; lane++)
        float_apply_flags(step->flags, step->type->element, result + lane * step->type->element->cells);
}

/* Gives the lane's number; or false, once it has made the result poison. */
static bool find_lane(const Step *step, const Cell *index, Cell *result, size_t *lane) {
    bool is_valid = index->bits < step->from->count && !(index->flags & CELL_POISON);
    for (size_t i = 1; i < step->other_type->cells; i++)
        is_valid &= !index[i].bits;
    if (!is_valid)
        cells_fill(result, POISON, step->type->cells);
    *lane = index->bits * step->from->element->cells;
    return is_valid;
}

static void move_lane(const Step *step, const Registers *registers, Cell *result) {
    bool inserts = step->kind == STEP_INSERT_LANE;
    const Cell *vector = operand_cells(registers, step->a),
               *index = operand_cells(registers, inserts ? step->c : step->b);
    size_t first = 0;
    if (!find_lane(step, index, result, &first))
        return;
    cells_copy(result, inserts ? vector : vector + first, step->type->cells);
    if (inserts)
        cells_copy(result + first, operand_cells(registers, step->b), step->from->element->cells);
    for (size_t i = 0; cells_summary(index, step->other_type->cells).open && i < step->type->cells; i++)
        result[i] = cell_blurred(result[i].bits, 0, result[i].flags | CELL_UNSURE);
}

static void shuffle(const Step *step, const Cell *a, const Cell *b, Cell *result) {
    const Type *lane = step->type->element;
    for (size_t i = 0; i < step->type->count; i++, result += lane->cells) {
        size_t index = (size_t)step->shuffle[i];
        if (step->shuffle[i] >= 0)
            cells_copy(result,
                       index < step->from->count ? a + index * lane->cells
                                                 : b + (index - step->from->count) * lane->cells,
                       lane->cells);
        else if (SHUFFLES_MAKE_POISON)
            cells_fill(result, POISON, lane->cells);
        else
            value_set_undef(lane, result);
    }
}

void operate(Machine *m, const Step *step, const Registers *registers) {
    const Type *type = step->type;
    const Cell *a = operand_cells(registers, step->a), *b = operand_cells(registers, step->b);
    Cell *result = operand_cells(registers, step->result);
    machine_spend(m, type->cells / 4);
    switch (step->kind) {
    case STEP_GEP:
        for (size_t lane = 0; lane < type->count; lane++)
            result[lane] = element_pointer(m, step, registers, lane);
        break;
    case STEP_REPACK:
        value_repack(step->from, a, type, result, m->is_big_endian);
        break;
    case STEP_SELECT:
        select_lanes(step, registers, result);
        break;
    case STEP_FREEZE:
        cells_copy(result, a, type->cells);
        type_each_scalar(type, 0, freeze_scalar, result);
        break;
    case STEP_EXTRACT_LANE:
    case STEP_INSERT_LANE:
        move_lane(step, registers, result);
        break;
    case STEP_SHUFFLE:
        shuffle(step, a, b, result);
        break;
    case STEP_MOVE:
        cells_copy(result, a + step->count, type->cells);
        break;
    case STEP_INSERT_MEMBER:
        cells_copy(result, a, type->cells);
        cells_copy(result + step->count, b, step->other_type->cells);
        break;
    default:
        for (size_t lane = 0, width = step->from->element->cells; lane < type->count; lane++)
            operate_on_lane(m, step, a + lane * width, b + lane * width,
                            result + lane * type->element->cells);
        break;
    }
}
