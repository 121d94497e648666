/* malloc and free, for the functions that use them. An allocation never fails: one too large is unsupported.
 */
#pragma once

#include "server/worker/interpreter/machine.h"

Cell heap_allocate(Machine *m, uint64_t size, uint64_t align);
void heap_free(Machine *m, Cell pointer);
