/* irmill in the place of opt and llc. */
#pragma once

#include "client/command.h"

#include <stdbool.h>

/* Whether a program of this path stands in for a tool: opt, llc, or either with "-" and an LLVM's name. */
bool dropin_is_named(const char *path);

/* `arguments` starts with such a path. */
Outcome dropin_run(char **arguments);
