/* The worker's own executable: its build id, and the names of its functions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* In the worker: maps the executable, which a job could not open. Exits if it is stripped. */
void symbols_load(void);

/* The linker's hash of the whole program, LLVM included, in hex. Free it with g_free. */
char *symbols_build_id(void);

/* Calls `visit` with the demangled name of the function at each address, in order. A frame in a shared
 * library reads "[libc.so.6] abort". Avoids the heap, for use in a signal handler. */
void symbols_name_frames(const uintptr_t *addresses, size_t count, void (*visit)(const char *name));
