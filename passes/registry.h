/* All of irmill's passes. Their names are kept forever. */
#pragma once

#include "passes/pass.h"

/* NULL-terminated. */
extern const Pass *const pass_registry[];
