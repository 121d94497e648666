/* A module's machine code in the arena, with stand-ins for all that it only declares. */
#pragma once

#include "server/worker/interpreter/machine.h"
#include "server/worker/native/image.h"

typedef struct {
    ExtBytes bytes;
    bool is_assembly;
    LLVMTargetMachineRef machine; /* that made it */
} MachineCode;

typedef struct {
    LLVMTargetMachineRef machine;
    Image *image, *stub_image;
    GPtrArray *stubs;      /* the declared functions, by the numbers of RUNNER_CALLS_OUT */
    GPtrArray *lacking;    /* names, by the numbers of RUNNER_LACKS_SYMBOL */
    GHashTable *stand_ins; /* from a declared global to its address */
    GHashTable *callers;   /* from a function to its thunk's address */
    GPtrArray *objects;    /* of LLVMMemoryBufferRef */
} LoadedCode;

/* `m` has the module that the code was made from. NULL, with why, if it cannot be done. */
LoadedCode *loaded_code_new(Machine *m, const MachineCode *code, char **fault);
void loaded_code_free(LoadedCode *loaded);

/* 0 for a global that the object does not export. */
uint64_t loaded_code_address(const LoadedCode *loaded, LLVMValueRef global);

/* The thunk that calls this function, which stays in the arena. 0 if there can be none. */
uint64_t loaded_code_caller(LoadedCode *loaded, LLVMValueRef function);
