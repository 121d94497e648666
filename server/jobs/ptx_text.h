/* The little that the daemon reads in PTX. A job wrote it, so it may hold anything. */
#pragma once

#include "support/json.h"

/* Whether it has the form of sm_90 or sm_90a. */
bool ptx_text_is_gpu(const char *name);

/* The GPU of its .target, for g_free. NULL unless that has the form above. */
char *ptx_text_target(const Blob *ptx);

/* Whether it names source files. */
bool ptx_text_has_lines(const Blob *ptx);

/* The start of that line, counted from 1, as UTF-8 for g_free. NULL past the last. */
char *ptx_text_line(const Blob *ptx, size_t number);

/* Those members of `by_name` that it defines as kernels, in its own order, as a list of names and resources.
 */
json_t *ptx_text_order_kernels(const Blob *ptx, json_t *by_name);
