/* What llvm-reduce and NVIDIA's tools may do. They read users' code, so they are treated as taken over by it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *folder;          /* the only place where it can write; NULL for none */
    const char *program, *test;  /* all that it can run; without a test it can start no process */
    uint64_t memory, file_bytes; /* its limits */
} Confinement;

/* Confines this process and all that it starts, or exits. */
void confine(const Confinement *confinement);
