/* Flattens a function into steps. An instruction that is not understood ends only the runs that reach it. */
#pragma once

#include "server/worker/interpreter/machine.h"

void decode(Machine *m, Function *function);

/* Whether a call passes what the function takes, and expects what it gives. */
bool call_fits(const Step *call, const Function *callee);
