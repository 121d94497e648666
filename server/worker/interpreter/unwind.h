/* Exceptions, as the Itanium ABI of C++ has them. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* Takes the thread's exception from the step of its newest frame to a landing pad, and past that. */
void unwind(Machine *m);

/* The run ends if nothing was thrown with that pointer. */
Exception *exception_at(Machine *m, Cell pointer);

/* What llvm.eh.typeid.for gives. */
static inline Cell exception_selector(Cell type) {
    return cell_of(type.object + 1);
}
