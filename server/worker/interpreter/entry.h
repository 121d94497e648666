/* Makes a machine for a module, and runs one function in it at a time. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* `surroundings` may be NULL. The module must not change while the machine lasts. */
Machine *machine_new(LLVMModuleRef module, const Surroundings *surroundings);
void machine_free(Machine *m);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, machine_free)

/* Gives the cells of all parameters. It may make objects, and end the run. */
typedef void ArgumentMaker(Machine *m, const Function *function, Cell *cells, void *user);

/* Starts afresh, runs the module's constructors, and calls the function or launches the kernel. After `main`,
 * the program exits. `m->run` then tells how it went, and the memory stays as it was left. */
void machine_run(Machine *m, LLVMValueRef function, ArgumentMaker *make_arguments, void *user,
                 uint64_t most_steps);

/* The cells that the function returned, or NULL if it did not return or gives nothing. */
const Cell *machine_result(const Machine *m);

/* Whether it is a `main` that a C library could call. */
bool function_is_main(LLVMValueRef function);
