/* Whether a value of the target may stand for one of the source. */
#pragma once

#include "server/worker/check/trial.h"

/* Both give false only for a certain difference, and note an uncertain one in the trial. In the first, an
 * address is in the form that memory_get gives. */
bool cell_refines(Trial *trial, Cell source, Cell target);
bool value_refines(Trial *trial, const Type *type, const Cell *source, const Cell *target);
