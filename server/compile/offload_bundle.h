/* HIP's file for several GPUs, as clang-offload-bundler writes it. */
#pragma once

#include "schema/problem.h"

typedef struct {
    const char *cpu; /* a processor or a target id */
    Blob *code_object;
} OffloadImage;

/* NULL, with `problem`, if HIP could not choose between two of them, or the file would pass `limit`. */
Blob *offload_bundle_pack(const OffloadImage *images, size_t count, size_t limit, Problem **problem);
