/* atomicrmw and cmpxchg. Threads take turns, so every ordering holds. */
#pragma once

#include "server/worker/interpreter/machine.h"

void atomic_change(Machine *m, const Step *step, const Registers *registers);
void atomic_compare_and_exchange(Machine *m, const Step *step, const Registers *registers);
