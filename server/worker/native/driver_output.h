/* The code with which a driver prints. What is open in the interpreter's run is left out, since any value is
 * right there. */
#pragma once

#include "server/worker/interpreter/objects.h"

typedef struct {
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    GHashTable *variables; /* from an object's id to the driver's variable for it */
} DriverCode;

LLVMValueRef driver_number(const DriverCode *code, uint64_t number);

/* A pointer to bytes. */
LLVMValueRef driver_place(const DriverCode *code, LLVMValueRef variable, uint64_t offset);

/* The variable that the pointer points into, or NULL. */
LLVMValueRef driver_variable_of(const DriverCode *code, Cell pointer);

void driver_print_text(const DriverCode *code, const char *text);

/* `seen` is what the interpreter had for it. Unless `is_exact`, a pointer may be another than was seen. */
void driver_print_value(const DriverCode *code, const Type *type, LLVMValueRef value, const Cell *seen,
                        bool is_exact);

/* The words that differ from `first`, which may be NULL, and checksums of the others. */
void driver_print_memory(const DriverCode *code, const Object *object, const Object *first);
