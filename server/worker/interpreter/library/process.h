/* The start and the end of a program, and the rest of stdlib.h. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* The functions of llvm.global_ctors or llvm.global_dtors by rising priority, in a list that ends with NULL.
 */
Function **process_listed_functions(Machine *m, const char *list);

/* Runs what must run at exit, and ends the run. */
noreturn void process_exit(Machine *m, Cell status);
