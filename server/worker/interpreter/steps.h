/* Makes the step for an instruction or a constant expression that only computes. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* Says where the cells of values are. */
typedef struct OperandSource OperandSource;
struct OperandSource {
    Machine *machine;
    Operand (*operand_of)(OperandSource *source, LLVMValueRef value);
    GArray *constants; /* of Cell */
};

/* Fills in all but the result's place. False if the opcode does more than compute. */
bool step_describe(OperandSource *source, LLVMValueRef value, LLVMOpcode opcode, Step *step);

/* Room for a constant. */
Operand step_new_constant(OperandSource *source, uint64_t cells);

/* The flags that a function's attributes and hints add to its floating-point steps. */
unsigned step_float_mode(LLVMValueRef function);
