/* The steps that only compute a value from others, lane by lane. */
#pragma once

#include "server/worker/interpreter/machine.h"

void operate(Machine *m, const Step *step, const Registers *registers);

/* One lane of a select. `result` may be one of the others. */
void operate_select(const Type *type, Cell condition, const Cell *yes, const Cell *no, Cell *result);
