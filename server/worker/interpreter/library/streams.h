/* Standard output and standard error. Standard input is empty, and there are no files. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* Gives the variables stdout, stderr and stdin their contents. False for any other. */
bool streams_fill_variable(Machine *m, Object *variable);
