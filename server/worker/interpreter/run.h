/* An interpreter of IR that knows undefined behaviour. It never changes the module. */
#pragma once

#include "support/json.h"

#include <llvm-c/Core.h>
#include <stdint.h>

enum { DEFAULT_MOST_STEPS = 200000000 };

typedef struct {
    const char *function;  /* NULL for main */
    const char *arguments; /* between commas; NULL for none */
    uint64_t most_steps;   /* 0 for the default */
} RunOptions;

/* The report: "outcome", "stdout", "stderr" and "steps", and where they apply "exit_status", "value",
 * "message", "function", "instruction", "file" and "line" (from debug info), "stack", "thread", "memory" and
 * "depends_on".
 *
 * `place` gets the instruction at fault, or NULL. If the options do not fit the module, it returns NULL with
 * `complaint`. */
json_t *run_module(LLVMModuleRef module, const RunOptions *options, LLVMValueRef *place, char **complaint);

/* The function of that name, or `main` for NULL. Without one it gives NULL and a complaint. */
LLVMValueRef run_find_function(LLVMModuleRef module, const char *name, char **complaint);
