/* The kernels of a result's reports, as a table for people. */
#pragma once

#include "support/json.h"

typedef struct {
    const char *heading, *member;
} KernelColumn;

/* A kernel's resources, up to one without a member. */
extern const KernelColumn kernel_columns_of_amd[], kernel_columns_of_nvidia[];

/* Prints nothing for an empty list. */
void kernel_table_print(FILE *stream, const json_t *kernels);
