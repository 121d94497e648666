/* The intrinsics and library functions that the interpreter has itself. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* NULL if it has none of that name. */
const Builtin *builtin_for(const Machine *m, const Function *function);
