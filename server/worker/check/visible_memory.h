/* The memory that a function's caller can see: buffers, exported variables, and blocks that these point to.
 */
#pragma once

#include "server/worker/check/trial.h"

/* Both runs have returned. Their results may be NULL. */
void visible_memory_compare(Trial *trial, const Cell *source_result, const Cell *target_result);
