/* Arithmetic on one lane of floating-point numbers. A result may be one of the operands. */
#pragma once

#include "server/worker/interpreter/machine.h"

enum { FLOAT_SQRT = FLOAT_FIRST_FREE_OPERATION, FLOAT_MULADD };

/* `operation` is an ExtFloatOperation, or one of the above. `b` and `c` may be NULL. */
void float_operate(Machine *m, int operation, unsigned flags, const Type *type, const Cell *a, const Cell *b,
                   const Cell *c, Cell *result);

/* For an operation that the caller has computed. `summary` is what float_inspect gave for its operands. */
Cell float_inspect(unsigned flags, const Type *type, const Cell *value, Cell summary);
void float_conclude(unsigned flags, const Type *type, const uint64_t *words, Cell summary, Cell *result);

Cell float_compare(LLVMRealPredicate predicate, unsigned flags, const Type *type, const Cell *a,
                   const Cell *b);

/* Whether it is in one of the classes, as llvm.is.fpclass tells. */
Cell float_is_in(unsigned classes, const Type *type, const Cell *value);

/* `cast` is the instruction's opcode. */
void float_convert(LLVMOpcode cast, unsigned flags, bool saturates, const Type *type, const Cell *a,
                   const Type *new_type, Cell *result);

/* The fast-math flags of a phi or a select. */
void float_apply_flags(unsigned flags, const Type *type, Cell *value);
