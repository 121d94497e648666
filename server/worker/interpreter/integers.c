#include "server/worker/interpreter/integers.h"

#include "server/worker/interpreter/objects.h"

enum { LOST = CELL_POISON | CELL_UNSURE, SENTINEL_RANGE = 4096 };

static bool divides(ExtIntOperation operation) {
    return operation >= INT_UDIV && operation <= INT_SREM;
}

static bool is_bitwise(ExtIntOperation operation) {
    return operation >= INT_AND && operation <= INT_XOR;
}

static Cell summary_of(const Type *type, const Cell *value) {
    return value ? cells_summary(value, type->cells) : cell_of(0);
}

static void check_division(Machine *m, ExtIntOperation operation, const Type *type, const Cell *a,
                           const Cell *b, unsigned broken) {
    Cell dividend = summary_of(type, a), divisor = summary_of(type, b);
    bool may_be_zero = true, may_be_minus_one = operation == INT_SDIV || operation == INT_SREM;
    for (size_t i = 0; i < type->cells; i++) {
        may_be_zero &= !(b[i].bits & ~b[i].open);
        may_be_minus_one &= !(type_cell_mask(type, i) & ~(b[i].bits | b[i].open));
    }
    if (may_be_zero && divisor.open)
        machine_check_open(m, divisor, "a division by");
    if (broken & EXT_DIVIDES_BY_ZERO)
        UNDEFINED(m, "a division by zero");
    if (broken & EXT_NSW)
        UNDEFINED(m, "a signed division that overflows");
    if (may_be_minus_one && (dividend.open || divisor.open))
        machine_doubt(m, "a signed division that may overflow");
}

/* Where the open bits are exact. Undef bits and chosen ones cannot share a cell. */
static Cell with_open(uint64_t bits, uint64_t open, Cell a, Cell b) {
    if (!open)
        return cell_of(bits);
    if (a.open && b.open && (a.flags ^ b.flags) & CELL_UNDEF)
        return cell_unsure(bits);
    return (Cell){.bits = bits, .open = open, .flags = (a.flags | b.flags) & CELL_UNDEF};
}

static Cell bitwise(ExtIntOperation operation, uint64_t bits, Cell a, Cell b) {
    uint64_t settled = operation == INT_AND  ? (~a.bits & ~a.open) | (~b.bits & ~b.open)
                       : operation == INT_OR ? (a.bits & ~a.open) | (b.bits & ~b.open)
                                             : 0;
    return with_open(bits, (a.open | b.open) & ~settled, a, b);
}

/* An address stays one if it only moves within its object, and the distance within an object is no choice. */
static bool operate_on_address(ExtIntOperation operation, uint64_t bits, Cell a, Cell b, Cell *result) {
    if (operation == INT_SUB && a.object && a.object == b.object) {
        *result = cell_of(bits);
        return true;
    }
    Cell address = a.object ? a : b, number = a.object ? b : a;
    bool stays =
        operation == INT_ADD || (operation == INT_SUB && a.object) ||
        (is_bitwise(operation) && !((operation == INT_AND ? ~number.bits : number.bits) & address.open));
    if (!address.object || number.open || !stays)
        return false;
    *result = address;
    result->bits = bits;
    return true;
}

static void shift_open_bits(ExtIntOperation operation, const Type *type, const Cell *a, const Cell *b,
                            const uint64_t *words, Cell *result) {
    uint64_t *open = value_buffer(0);
    for (size_t i = 0; i < type->cells; i++)
        open[i] = a[i].open;
    ext_int_operate(operation, type->bits, (const uint64_t *[]){open, value_words(type, b, 1), NULL}, open);
    /* The copies of an undef sign are not undef each by itself. */
    Cell kind = summary_of(type, a);
    bool copies_undef = operation == INT_ASHR && kind.flags & CELL_UNDEF &&
                        a[type->cells - 1].open >> (type->bits - 1) % CELL_BITS;
    bool mixes_kinds = false;
    for (size_t i = 0; i < type->cells; i++)
        mixes_kinds |= a[i].open && (a[i].flags ^ kind.flags) & CELL_UNDEF;
    for (size_t i = 0; i < type->cells; i++)
        result[i] = copies_undef || mixes_kinds ? cell_unsure(words[i])
                                                : with_open(words[i], open[i], kind, cell_of(0));
}

static bool is_all_undef(const Type *type, Cell cell) {
    return cell.flags & CELL_UNDEF && cell.open == low_bits(type->bits);
}

static void operate_on_open(ExtIntOperation operation, unsigned flags, const Type *type, const Cell *a,
                            const Cell *b, const uint64_t *words, Cell all, Cell *result) {
    bool shifts = operation >= INT_SHL && operation <= INT_ASHR, is_narrow = type->cells == 1;
    bool may_shift_too_far = (shifts || operation == INT_USHL_SAT || operation == INT_SSHL_SAT) &&
                             summary_of(type, b).open && (!is_narrow || (b->bits | b->open) >= type->bits);
    bool may_wrap = flags && b && !(a->object && b->object) &&
                    !offset_is_near(sign_extend((a->object ? b : a)->bits, MIN(type->bits, CELL_BITS)), 0);
    if (is_narrow && b && !may_wrap && !(all.flags & LOST) &&
        operate_on_address(operation, *words, *a, *b, result))
        return;
    bool may_overlap = false;
    for (size_t i = 0; flags == EXT_DISJOINT && i < type->cells; i++)
        may_overlap |= (a[i].bits | a[i].open) & (b[i].bits | b[i].open);
    if ((flags == EXT_DISJOINT ? may_overlap : flags) || may_shift_too_far)
        all.flags |= CELL_UNSURE;
    if (all.flags & LOST) {
        value_set_words(type, result, words, all);
        return;
    }
    if (is_bitwise(operation)) {
        for (size_t i = 0; i < type->cells; i++)
            result[i] = bitwise(operation, words[i], a[i], b[i]);
    } else if (shifts && !summary_of(type, b).open) {
        shift_open_bits(operation, type, a, b, words, result);
    } else if (is_narrow && operation <= INT_SUB && (is_all_undef(type, *a) || is_all_undef(type, *b))) {
        *result = cell_undef(low_bits(type->bits));
    } else if (is_narrow && operation <= INT_MUL) {
        *result = cell_blurred(*words, (all.open | -all.open) & low_bits(type->bits),
                               all.flags); /* carries go up */
    } else {
        value_set_words(type, result, words, all);
    }
}

void integer_operate(Machine *m, ExtIntOperation operation, unsigned flags, const Type *type, const Cell *a,
                     const Cell *b, const Cell *c, Cell *result) {
    uint64_t *words = value_buffer(3);
    unsigned broken = 0;
    if (type->cells == 1 && operation <= INT_XOR) {
        *words = 0;
        broken = narrow_operate(operation, type->bits, a->bits, b->bits, words);
    } else {
        machine_spend(m, operation == INT_MUL || divides(operation) ? type->cells * type->cells / 16
                                                                    : type->cells / 4);
        const uint64_t *const operands[] = {value_words(type, a, 0), value_words(type, b, 1),
                                            value_words(type, c, 2)};
        broken = ext_int_operate(operation, type->bits, operands, words);
    }
    if (divides(operation))
        check_division(m, operation, type, a, b, broken);
    Cell all = cells_summary((Cell[]){summary_of(type, a), summary_of(type, b), summary_of(type, c)}, 3);
    if (broken & (flags | EXT_SHIFTS_TOO_FAR))
        cells_fill(result, POISON, type->cells);
    else if (all.open)
        operate_on_open(operation, flags, type, a, b, words, all, result);
    else
        value_set_words(type, result, words, all);
}

static bool lies_within(const Object *object, Cell pointer) {
    return object && !object->is_freed && !object->is_asleep &&
           pointer.bits - object->base < MAX(object->size, object->kind == OBJECT_CODE);
}

/* Whether the answer is the same wherever the objects lie. */
static bool addresses_decide(const Machine *m, LLVMIntPredicate predicate, unsigned bits, Cell a, Cell b) {
    const Object *first = object_with_id(m, a.object), *second = object_with_id(m, b.object);
    bool tests_equality = predicate == LLVMIntEQ || predicate == LLVMIntNE;
    if (a.object == b.object)
        return tests_equality ||
               (first && a.bits - first->base <= first->size && b.bits - first->base <= first->size);
    if (a.object && b.object)
        return tests_equality && lies_within(first, a) && lies_within(second, b) &&
               !(first->is_constant && second->is_constant &&
                 (first->may_be_merged || second->may_be_merged));
    const Object *object = a.object ? first : second;
    Cell address = a.object ? a : b, number = a.object ? b : a;
    bool is_sentinel =
        tests_equality && (uint64_t)(sign_extend(number.bits, bits) + SENTINEL_RANGE) < 2 * SENTINEL_RANGE;
    return (!object || address.bits - object->base <= object->size) &&
           (is_sentinel || (!number.bits && !predicate_is_signed(predicate)));
}

static bool bounds_decide(LLVMIntPredicate predicate, unsigned bits, Cell a, Cell b) {
    if (predicate == LLVMIntEQ || predicate == LLVMIntNE)
        return (a.bits ^ b.bits) & ~(a.open | b.open) ||
               ((a.flags | b.flags) & CELL_NONZERO && !((a.flags ? b : a).bits | (a.flags ? b : a).open));
    uint64_t flip = (uint64_t)predicate_is_signed(predicate) << (bits - 1);
    uint64_t least_a = MAX((a.bits ^ flip) & ~a.open, a.flags & CELL_NONZERO ? flip + 1 : 0),
             most_a = (a.bits ^ flip) | a.open;
    uint64_t least_b = (b.bits ^ flip) & ~b.open, most_b = (b.bits ^ flip) | b.open;
    return narrow_compare(predicate, bits, least_a ^ flip, most_b ^ flip) ==
           narrow_compare(predicate, bits, most_a ^ flip, least_b ^ flip);
}

static bool is_exact_address(const Type *type, Cell cell) {
    return !cell.open || (cell.object && type->kind != TYPE_POINTER);
}

static bool sign_of(const Type *type, const Cell *value) {
    return value[type->cells - 1].bits >> (type->bits - 1) % CELL_BITS & 1;
}

Cell integer_compare(const Machine *m, LLVMIntPredicate predicate, unsigned flags, const Type *type,
                     const Cell *a, const Cell *b) {
    Cell all = cells_summary((Cell[]){summary_of(type, a), summary_of(type, b)}, 2);
    bool holds = type->cells == 1
                     ? narrow_compare(predicate, type->bits, a->bits, b->bits)
                     : predicate_holds(predicate, ext_int_compare(type->bits, value_words(type, a, 0),
                                                                  value_words(type, b, 1),
                                                                  predicate_is_signed(predicate)));
    if (flags & EXT_SAMESIGN && sign_of(type, a) != sign_of(type, b))
        return POISON;
    if (all.flags & LOST || type->cells > 1)
        return cell_blurred(holds, all.open != 0, all.flags);
    if ((a->object || b->object) && is_exact_address(type, *a) && is_exact_address(type, *b))
        return cell_chosen(holds, !addresses_decide(m, predicate, type->bits, *a, *b));
    if (!all.open)
        return cell_of(holds);
    if (flags & EXT_SAMESIGN && all.open >> (type->bits - 1))
        return cell_unsure(holds);
    Cell first = address_of_pointer(m, *a, type->bits), second = address_of_pointer(m, *b, type->bits);
    return with_open(holds, !bounds_decide(predicate, type->bits, first, second), first, second);
}

void integer_resize(const Type *type, const Cell *a, const Type *new_type, bool is_signed, unsigned flags,
                    Cell *result) {
    Cell all = summary_of(type, a);
    uint64_t *words = value_buffer(3), *open = value_buffer(1);
    if (ext_int_resize(type->bits, value_words(type, a, 0), new_type->bits, is_signed, words) & flags)
        all.flags |= CELL_POISON;
    bool has_open_sign = a[type->cells - 1].open >> (type->bits - 1) % CELL_BITS;
    if (((flags == EXT_NNEG ? has_open_sign : flags && all.open)) ||
        (is_signed && has_open_sign && all.flags & CELL_UNDEF))
        all.flags |= CELL_UNSURE;
    if (!all.open || all.flags & LOST) {
        value_set_words(new_type, result, words, all);
        return;
    }
    for (size_t i = 0; i < type->cells; i++)
        open[i] = a[i].open;
    ext_int_resize(type->bits, open, new_type->bits, is_signed, open);
    for (size_t i = 0; i < new_type->cells; i++) {
        Cell old = a[MIN(i, type->cells - 1)];
        bool is_unchanged = i < type->cells && old.bits == words[i] && old.open == open[i] && open[i];
        result[i] = is_unchanged ? old : with_open(words[i], open[i], old, cell_of(0));
    }
}
