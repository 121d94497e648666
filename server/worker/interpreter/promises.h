/* What attributes and metadata promise of a value. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* A broken promise makes the value poison or ends the run, as the IR says. `role` is such as "an argument".
 */
void promises_apply(Machine *m, const ExtPromises *promises, const Type *type, Cell *value, const char *role);

/* The same for a load's metadata. */
void promises_apply_to_load(Machine *m, const Step *load, Cell *value);
