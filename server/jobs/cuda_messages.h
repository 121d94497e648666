/* What ptxas and fatbinary print, as diagnostics and kernel resources. It may be anything, and is bounded
 * here. */
#pragma once

#include "support/json.h"

/* The caller owns both lists. */
typedef struct {
    json_t *diagnostics;
    json_t *kernels; /* NULL if there are none */
    bool has_error, lacked_memory;
} CudaMessages;

/* `ptx` is what the tool read, or NULL for fatbinary. */
CudaMessages cuda_messages_read(const char *tool, const Blob *messages, const Blob *ptx);
