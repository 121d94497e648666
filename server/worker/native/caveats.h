/* What lets machine code rightly differ from the interpreter. A difference is then no miscompile. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* The first such thing in the module or among LLVM's options, which may be NULL; or NULL. */
char *caveat_of(Machine *m, char *const *options);
