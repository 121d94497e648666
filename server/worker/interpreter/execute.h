/* The loop that runs steps, and the fixed schedule of threads: each runs until it waits, ends or seems to
 * spin. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* Gives a thread that has no frames its call. `arguments` are the cells of all parameters. */
void execute_start(Machine *m, Thread *thread, Function *function, const Cell *arguments);

/* Runs the threads until that one has ended, or with NULL until all have. */
void execute_until_end(Machine *m, const Thread *thread);

/* For the library: the function at a pointer, if the module defines it with that many pointers as its
 * parameters. */
Function *execute_callback_at(Machine *m, Cell pointer, size_t count);

/* Runs such a function to its end, and gives its first cell. The thread's cells move. */
Cell execute_callback(Machine *m, Cell pointer, const Cell *arguments, size_t count);

/* For a call that may be part of a busy wait. */
void execute_note_spin(Machine *m);
