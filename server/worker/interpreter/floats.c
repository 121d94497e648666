#include "server/worker/interpreter/floats.h"

#include <math.h>

enum { MAKES_POISON = EXT_NNAN | EXT_NINF, LOST = CELL_POISON | CELL_UNSURE };

typedef union {
    uint64_t words[2];
    float single;
    double twice;
    long double extended;
} Number;

static Number number_of(const Type *type, const Cell *value) {
    return (Number){.words = {value ? value[0].bits : 0, value && type->cells > 1 ? value[1].bits : 0}};
}

static unsigned class_of(const Type *type, const uint64_t *words) {
    return ext_float_class(type->llvm, words);
}

/* A NaN's sign and payload are open, but that it is one is not. */
static bool is_surely_nan(const Type *type, const Cell *value) {
    const uint64_t settled[2] = {value[0].bits & ~value[0].open,
                                 type->cells > 1 ? value[1].bits & ~value[1].open : 0};
    return class_of(type, settled) == CLASS_NAN - CLASS_SNAN;
}

static bool breaks(unsigned flags, unsigned class) {
    return (flags & EXT_NNAN && class & CLASS_NAN) || (flags & EXT_NINF && class & CLASS_INFINITE);
}

static unsigned loose_classes(unsigned flags) {
    return (flags & STEP_FLUSHES_SUBNORMALS ? CLASS_SUBNORMAL : 0) |
           (flags & STEP_IGNORES_SPECIALS ? CLASS_NAN | CLASS_INFINITE | CLASS_ZERO : 0);
}

Cell float_inspect(unsigned flags, const Type *type, const Cell *value, Cell summary) {
    if (!value)
        return summary;
    Cell own = cells_summary(value, type->cells);
    unsigned class = class_of(type, number_of(type, value).words);
    if (own.open && is_surely_nan(type, value))
        own = cell_of(0);
    summary.open |= own.open | (class & (CLASS_SNAN | loose_classes(flags)));
    summary.flags |= own.flags | (breaks(flags, class) ? CELL_POISON : 0);
    return summary;
}

static void open_sign(const Type *type, Cell *value) {
    size_t cell = type->format == LLVMPPC_FP128TypeKind ? 0 : type->cells - 1;
    value[cell] = (Cell){.bits = value[cell].bits,
                         .open = value[cell].open | 1ULL << (type->bits - 1) % CELL_BITS,
                         .flags = value[cell].flags};
}

void float_conclude(unsigned flags, const Type *type, const uint64_t *words, Cell summary, Cell *result) {
    unsigned class = class_of(type, words);
    /* A pair of doubles has no one right result. */
    summary.open |=
        (flags & EXT_APPROXIMATE) | (class & loose_classes(flags)) | (type->format == LLVMPPC_FP128TypeKind);
    summary.flags |= breaks(flags, class)                   ? CELL_POISON
                     : summary.open && flags & MAKES_POISON ? CELL_UNSURE
                                                            : 0;
    value_set_words(type, result, words, summary);
    if (summary.open || summary.flags)
        return;
    uint64_t quiet[2];
    if (class & CLASS_NAN) {
        ext_float_from_double(NAN, type->llvm, quiet);
        for (size_t i = 0; i < type->cells; i++)
            result[i] = cell_chosen(quiet[i], type_cell_mask(type, i) & ~quiet[i]);
    } else if (flags & EXT_NSZ && class & CLASS_ZERO) {
        open_sign(type, result);
    }
}

void float_apply_flags(unsigned flags, const Type *type, Cell *value) {
    if (!(flags & (MAKES_POISON | EXT_NSZ)))
        return;
    Number number = number_of(type, value);
    unsigned class = class_of(type, number.words);
    Cell summary = cells_summary(value, type->cells);
    if (breaks(flags, class))
        cells_fill(value, POISON, type->cells);
    else if (summary.open)
        value_set_words(type, value, number.words,
                        flags & MAKES_POISON ? cell_blurred(0, 1, summary.flags | CELL_UNSURE) : summary);
    else if (flags & EXT_NSZ && class & CLASS_ZERO)
        open_sign(type, value);
}

/* These change the sign bit and nothing else, even of a NaN. */
static void change_sign(int operation, unsigned flags, const Type *type, const Cell *a, const Cell *b,
                        Cell *result) {
    Number changed, first = number_of(type, a), second = number_of(type, b);
    ext_float_operate(operation, type->llvm, (const uint64_t *[]){first.words, second.words, NULL},
                      changed.words);
    Cell all = cells_summary(a, type->cells), signer = b ? b[type->cells - 1] : cell_of(0);
    uint64_t sign = 1ULL << (type->bits - 1) % CELL_BITS;
    unsigned signer_class = class_of(type, second.words);
    all.flags |= signer.flags | (b && breaks(flags, signer_class) ? CELL_POISON : 0);
    if (all.flags & (LOST | CELL_UNDEF) || type->format == LLVMPPC_FP128TypeKind) {
        all.open |= signer.open;
        value_set_words(type, result, changed.words, all);
        return;
    }
    for (size_t i = 0; i < type->cells; i++)
        result[i] = cell_chosen(changed.words[i],
                                a[i].open & ~(operation != FLOAT_NEG && i == type->cells - 1 ? sign : 0));
    if (signer.open & sign || (b && flags & EXT_NSZ && signer_class & CLASS_ZERO))
        open_sign(type, result);
    float_apply_flags(flags, type, result);
}

static void take_root(Machine *m, const Type *type, Number number, uint64_t *result) {
    if (type->format == LLVMX86_FP80TypeKind) {
        number.extended = sqrtl(number.extended);
        result[0] = number.words[0];
        result[1] = number.words[1] & type_cell_mask(type, 1);
    } else if (type->cells > 1) {
        UNSUPPORTED(m, "the square root of a 128-bit number");
    } else {
        /* A double has bits enough that rounding twice does no harm. */
        ext_float_from_double(sqrt(ext_float_to_double(type->llvm, number.words)), type->llvm, result);
    }
}

/* It may be fused or not, which is open unless the product is exact. */
static bool multiply_add(const Type *type, const uint64_t *const operands[3], uint64_t *result) {
    uint64_t product[2];
    bool is_rounded = ext_float_operate(FLOAT_MUL, type->llvm, operands, product);
    ext_float_operate(FLOAT_ADD, type->llvm, (const uint64_t *[]){product, operands[2], NULL}, result);
    return is_rounded;
}

static bool operate_quickly(int operation, const Type *type, const Cell *a, const Cell *b, Cell *result) {
    Number x = {.words = {a->bits}}, y = {.words = {b->bits}}, z = {.words = {0}};
    bool is_single = type->format == LLVMFloatTypeKind;
    if (!is_single && type->format != LLVMDoubleTypeKind)
        return false;
    double p = is_single ? x.single : x.twice, q = is_single ? y.single : y.twice;
    double exact = operation == FLOAT_ADD   ? p + q
                   : operation == FLOAT_SUB ? p - q
                   : operation == FLOAT_MUL ? p * q
                                            : p / q;
    if (isnan(exact))
        return false;
    if (is_single)
        z.single = (float)exact;
    else
        z.twice = exact;
    *result = cell_of(z.words[0]);
    return true;
}

void float_operate(Machine *m, int operation, unsigned flags, const Type *type, const Cell *a, const Cell *b,
                   const Cell *c, Cell *result) {
    if (operation <= FLOAT_DIV && !flags && !(a->open | b->open) &&
        operate_quickly(operation, type, a, b, result))
        return;
    if (operation >= FLOAT_NEG && operation <= FLOAT_COPYSIGN) {
        change_sign(operation, flags, type, a, b, result);
        return;
    }
    Number x = number_of(type, a), y = number_of(type, b), z = number_of(type, c), answer = {.words = {0}};
    const uint64_t *const operands[] = {x.words, y.words, z.words};
    Cell summary = float_inspect(flags, type, a,
                                 float_inspect(flags, type, b, float_inspect(flags, type, c, cell_of(0))));
    bool is_rounded = operation == FLOAT_SQRT;
    if (operation == FLOAT_SQRT)
        take_root(m, type, x, answer.words);
    else if (operation == FLOAT_MULADD)
        summary.open |= multiply_add(type, operands, answer.words);
    else
        is_rounded = ext_float_operate(operation, type->llvm, operands, answer.words);
    /* Contraction leaves out the rounding of a product, or joins a root with a division. */
    summary.open |= flags & EXT_CONTRACT && is_rounded && operation != FLOAT_ADD && operation != FLOAT_SUB;
    summary.open |= flags & EXT_NSZ && operation == FLOAT_DIV && class_of(type, y.words) & CLASS_ZERO;
    bool picks_a_zero = (operation == FLOAT_MINNUM || operation == FLOAT_MAXNUM) &&
                        class_of(type, x.words) & CLASS_ZERO && class_of(type, y.words) & CLASS_ZERO &&
                        class_of(type, x.words) != class_of(type, y.words);
    float_conclude(flags | (picks_a_zero ? EXT_NSZ : 0), type, answer.words, summary, result);
}

Cell float_compare(LLVMRealPredicate predicate, unsigned flags, const Type *type, const Cell *a,
                   const Cell *b) {
    Number x = number_of(type, a), y = number_of(type, b);
    if (type->format == LLVMDoubleTypeKind && !flags && !(a->open | b->open) &&
        !isunordered(x.twice, y.twice))
        return cell_of((predicate & (x.twice < y.twice   ? LLVMRealOLT
                                     : x.twice > y.twice ? LLVMRealOGT
                                                         : LLVMRealOEQ)) != 0);
    Cell summary = float_inspect(flags, type, a, float_inspect(flags, type, b, cell_of(0)));
    bool holds = predicate & ext_float_compare(type->llvm, x.words, y.words);
    return cell_blurred(holds, summary.open != 0,
                        summary.flags | (summary.open && flags & MAKES_POISON ? CELL_UNSURE : 0));
}

Cell float_is_in(unsigned classes, const Type *type, const Cell *value) {
    Cell summary = cells_summary(value, type->cells);
    bool is_settled = !summary.open || (is_surely_nan(type, value) && (classes & CLASS_NAN) % CLASS_NAN == 0);
    bool holds = class_of(type, number_of(type, value).words) & classes;
    return is_settled ? cell_of(holds) : cell_blurred(holds, 1, summary.flags);
}

static void from_integer(bool is_signed, unsigned flags, const Type *type, const Cell *a,
                         const Type *new_type, Cell *result) {
    Cell summary = cells_summary(a, type->cells);
    uint64_t words[2];
    if (flags & EXT_NNEG)
        summary.flags |= a[type->cells - 1].bits >> (type->bits - 1) % CELL_BITS ? CELL_POISON
                         : summary.open                                          ? CELL_UNSURE
                                                                                 : 0;
    ext_float_from_int(type->bits, value_words(type, a, 0), is_signed, new_type->llvm, words);
    value_set_words(new_type, result, words, summary);
}

void float_convert(LLVMOpcode cast, unsigned flags, bool saturates, const Type *type, const Cell *a,
                   const Type *new_type, Cell *result) {
    if (cast == LLVMSIToFP || cast == LLVMUIToFP) {
        from_integer(cast == LLVMSIToFP, flags, type, a, new_type, result);
        return;
    }
    Cell summary = float_inspect(flags, type, a, cell_of(0));
    Number number = number_of(type, a);
    uint64_t *words = value_buffer(3);
    if (new_type->kind == TYPE_FLOAT) {
        ext_float_convert(type->llvm, number.words, new_type->llvm, words);
        float_conclude(flags | (flags & EXT_CONTRACT && cast == LLVMFPTrunc ? EXT_APPROXIMATE : 0), new_type,
                       words, summary, result);
        return;
    }
    bool fits = ext_float_to_int(type->llvm, number.words, new_type->bits, cast == LLVMFPToSI, words);
    if (!saturates)
        summary.flags |= !fits ? CELL_POISON : summary.open ? CELL_UNSURE : 0;
    value_set_words(new_type, result, words, summary);
}
