/* The stage that stands for llc, and what makes its output loadable. */
#pragma once

#include "server/worker/compile/compilation.h"

/* Refuses a request whose input, options and kind of output do not go together. */
void generate_check_request(const Compilation *c);

ExtBytes generate_code(Compilation *c);
