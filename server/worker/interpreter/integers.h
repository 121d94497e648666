/* Arithmetic on one lane of integers. A result may be one of the operands. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* For up to 64 bits, and the operations of instructions. Returns the flags that are broken, as
 * ext_int_operate does. */
static inline unsigned narrow_operate(ExtIntOperation operation, unsigned bits, uint64_t a, uint64_t b,
                                      uint64_t *result) {
    /* With the numbers at the top of a word, the processor finds the overflow for any width. */
    unsigned spare = CELL_BITS - bits;
    uint64_t top_a = a << spare, top_b = b << spare, top = 0;
    int64_t signed_a = sign_extend(a, bits), signed_b = sign_extend(b, bits), unused = 0;
    unsigned broken = 0;
    switch (operation) {
    case INT_ADD:
        broken = __builtin_add_overflow(top_a, top_b, &top) * EXT_NUW |
                 __builtin_add_overflow((int64_t)top_a, (int64_t)top_b, &unused) * EXT_NSW;
        break;
    case INT_SUB:
        broken = __builtin_sub_overflow(top_a, top_b, &top) * EXT_NUW |
                 __builtin_sub_overflow((int64_t)top_a, (int64_t)top_b, &unused) * EXT_NSW;
        break;
    case INT_MUL:
        broken = __builtin_mul_overflow(top_a, b, &top) * EXT_NUW |
                 __builtin_mul_overflow((int64_t)top_a, signed_b, &unused) * EXT_NSW;
        break;
    case INT_UDIV:
    case INT_UREM:
        if (!b)
            return EXT_DIVIDES_BY_ZERO;
        top = (operation == INT_UDIV ? a / b : a % b) << spare;
        broken = a % b ? EXT_EXACT : 0;
        break;
    case INT_SDIV:
    case INT_SREM:
        if (!b || (signed_b == -1 && top_a == 1ULL << (CELL_BITS - 1)))
            return b ? EXT_NSW : EXT_DIVIDES_BY_ZERO;
        top = (uint64_t)(operation == INT_SDIV ? signed_a / signed_b : signed_a % signed_b) << spare;
        broken = signed_a % signed_b ? EXT_EXACT : 0;
        break;
    case INT_SHL:
        if (b >= bits)
            return EXT_SHIFTS_TOO_FAR;
        top = top_a << b;
        broken = (top >> b != top_a) * EXT_NUW | ((int64_t)top >> b != (int64_t)top_a) * EXT_NSW;
        break;
    case INT_LSHR:
    case INT_ASHR:
        if (b >= bits)
            return EXT_SHIFTS_TOO_FAR;
        top = (operation == INT_LSHR ? a >> b : (uint64_t)(signed_a >> b)) << spare;
        broken = a & low_bits((unsigned)b) ? EXT_EXACT : 0;
        break;
    case INT_AND:
        top = top_a & top_b;
        break;
    case INT_OR:
        top = top_a | top_b;
        broken = a & b ? EXT_DISJOINT : 0;
        break;
    default:
        top = top_a ^ top_b;
        break;
    }
    *result = top >> spare;
    return broken;
}

static inline bool predicate_is_signed(LLVMIntPredicate predicate) {
    return predicate >= LLVMIntSGT;
}

/* `order` is negative, zero or positive. */
static inline bool predicate_holds(LLVMIntPredicate predicate, int order) {
    /* From eq to sle: a bit for less, for equal and for greater. */
    static const uint8_t orders[] = {2, 5, 4, 6, 1, 3, 4, 6, 1, 3};
    return orders[predicate - LLVMIntEQ] >> ((order > 0) - (order < 0) + 1) & 1;
}

static inline bool narrow_compare(LLVMIntPredicate predicate, unsigned bits, uint64_t a, uint64_t b) {
    uint64_t flip = (uint64_t)predicate_is_signed(predicate) << (bits - 1);
    return predicate_holds(predicate, ((a ^ flip) > (b ^ flip)) - ((a ^ flip) < (b ^ flip)));
}

/* Any operation on any width. `b` and `c` may be NULL. */
void integer_operate(Machine *m, ExtIntOperation operation, unsigned flags, const Type *type, const Cell *a,
                     const Cell *b, const Cell *c, Cell *result);

/* It takes pointers too. */
Cell integer_compare(const Machine *m, LLVMIntPredicate predicate, unsigned flags, const Type *type,
                     const Cell *a, const Cell *b);

/* trunc, zext and sext. Only the types' widths count. */
void integer_resize(const Type *type, const Cell *a, const Type *new_type, bool is_signed, unsigned flags,
                    Cell *result);
