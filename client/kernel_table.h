/* The kernels of a result's reports, as a table for people. */
#pragma once

#include "support/json.h"

/* Prints nothing for an empty list. */
void kernel_table_print(FILE *stream, const json_t *kernels);
