/* What a module defines, from its text as LLVM prints it. */
#pragma once

#include "support/blob.h"

#include <stdbool.h>

/* Whether `candidate` only declares a function or a variable that `module` defines. */
bool definitions_are_lost(const Blob *module, const Blob *candidate);

/* The same module, in which this function is not internal. */
Blob *definitions_export(Blob *module, const char *function);
