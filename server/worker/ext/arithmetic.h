/* APInt and APFloat. A number is an array of words, the lowest first. An operand that is not needed may be
 * NULL. */
#pragma once

#include "server/worker/ext/semantics.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    INT_ADD,
    INT_SUB,
    INT_MUL,
    INT_UDIV,
    INT_SDIV,
    INT_UREM,
    INT_SREM,
    INT_SHL,
    INT_LSHR,
    INT_ASHR,
    INT_AND,
    INT_OR,
    INT_XOR,
    INT_UMIN,
    INT_UMAX,
    INT_SMIN,
    INT_SMAX,
    INT_UADD_SAT,
    INT_SADD_SAT,
    INT_USUB_SAT,
    INT_SSUB_SAT,
    INT_USHL_SAT,
    INT_SSHL_SAT,
    INT_FSHL,
    INT_FSHR,
    INT_ABS,
    INT_CTPOP,
    INT_CTLZ,
    INT_CTTZ,
    INT_BSWAP,
    INT_BITREVERSE
} ExtIntOperation;

/* Besides EXT_NSW, EXT_NUW and EXT_EXACT. */
enum { EXT_SHIFTS_TOO_FAR = EXT_FIRST_FREE_FLAG, EXT_DIVIDES_BY_ZERO = EXT_FIRST_FREE_FLAG << 1 };

/* Returns the flags whose promise would be broken. A signed division that overflows breaks EXT_NSW, and so do
 * the absolute value of the least number and a count of the zeros in 0. */
unsigned ext_int_operate(ExtIntOperation operation, unsigned bits, const uint64_t *const operands[3],
                         uint64_t *result);

/* Negative, zero or positive. */
int ext_int_compare(unsigned bits, const uint64_t *a, const uint64_t *b, bool is_signed);

/* Returns the broken flags too. */
unsigned ext_int_resize(unsigned bits, const uint64_t *a, unsigned new_bits, bool is_signed,
                        uint64_t *result);

/* The text lasts until the next call. Reading fails if the number does not fit. */
const char *ext_int_to_text(unsigned bits, const uint64_t *a, bool is_signed);
bool ext_int_from_text(unsigned bits, const char *text, uint64_t *result);

typedef enum {
    FLOAT_ADD,
    FLOAT_SUB,
    FLOAT_MUL,
    FLOAT_DIV,
    FLOAT_REM,
    FLOAT_FMA,
    FLOAT_MINNUM,
    FLOAT_MAXNUM,
    FLOAT_MINIMUM,
    FLOAT_MAXIMUM,
    FLOAT_FLOOR,
    FLOAT_CEIL,
    FLOAT_TRUNC,
    FLOAT_ROUND,
    FLOAT_RINT,
    FLOAT_CANONICALIZE,
    FLOAT_NEG,
    FLOAT_ABS,
    FLOAT_COPYSIGN,
    FLOAT_FIRST_FREE_OPERATION
} ExtFloatOperation;

/* As in llvm.is.fpclass. */
enum {
    CLASS_SNAN = 0x1,
    CLASS_NAN = 0x3,
    CLASS_INFINITE = 0x204,
    CLASS_SUBNORMAL = 0x90,
    CLASS_ZERO = 0x60,
    CLASS_NEGATIVE = 0x3c
};

/* Returns whether the result was rounded. */
bool ext_float_operate(ExtFloatOperation operation, LLVMTypeRef type, const uint64_t *const operands[3],
                       uint64_t *result);

unsigned ext_float_class(LLVMTypeRef type, const uint64_t *a);

/* The one of LLVMRealOEQ, OGT, OLT and UNO that holds. Every other predicate is a set of these bits. */
LLVMRealPredicate ext_float_compare(LLVMTypeRef type, const uint64_t *a, const uint64_t *b);

void ext_float_convert(LLVMTypeRef type, const uint64_t *a, LLVMTypeRef new_type, uint64_t *result);
void ext_float_from_int(unsigned bits, const uint64_t *a, bool is_signed, LLVMTypeRef type, uint64_t *result);

/* False if it does not fit; the result is then the nearest integer that does, or 0 for a NaN. */
bool ext_float_to_int(LLVMTypeRef type, const uint64_t *a, unsigned bits, bool is_signed, uint64_t *result);

void ext_float_from_double(double value, LLVMTypeRef type, uint64_t *result);
double ext_float_to_double(LLVMTypeRef type, const uint64_t *a);

/* Scales by a power of two, and splits into a fraction and such a power. */
void ext_float_ldexp(LLVMTypeRef type, const uint64_t *a, int exponent, uint64_t *result);
int ext_float_frexp(LLVMTypeRef type, const uint64_t *a, uint64_t *fraction);

const char *ext_float_to_text(LLVMTypeRef type, const uint64_t *a);
bool ext_float_from_text(LLVMTypeRef type, const char *text, uint64_t *result);

#ifdef __cplusplus
}
#endif
