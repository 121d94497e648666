/* A job's heap is the C library's, as in opt and llc. Every allocation passes through here on its way, so
 * that a job can ask for a heap on which LLVM's misuse of memory shows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* From here on each new block is padded and filled with one pattern, and each freed block with another. */
void heap_scribble(void);

/* Whether the latest allocation failed. Unlike errno, this is forgotten once one succeeds. */
bool heap_ran_out(void);

/* How many allocations have failed so far. */
size_t heap_refusals(void);
