/* The jobs that interpret a module: a run, and the steps of a check. */
#pragma once

#include "server/worker/compile/compilation.h"

/* Refuses what leaves no IR to interpret. */
void examine_check_request(const Compilation *c);

/* Takes over once the module has been read and linked. `input` is what it was read from. */
ExtBytes examine(Compilation *c, ExtBytes input);
