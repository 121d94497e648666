/* What llvm-reduce may do. It reads users' IR, so it is treated as taken over by it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *folder;          /* the only place where it can write */
    const char *program, *test;  /* all that it can run */
    uint64_t memory, file_bytes; /* its limits */
} Confinement;

/* Confines this process and all that it starts, or exits. */
void confine(const Confinement *confinement);
