/* The code in a job's process: the worker's build id, and the names of functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_LOADED_LIBRARIES = 32 };

/* In the worker: maps the executable and any libLLVM.so, which a job could not open. Exits if it is stripped.
 */
void symbols_load(const void *in_clang); /* an address in clang's library, or NULL */

bool symbols_llvm_is_shared(void);

/* `image` is the plugin's file, and `bias` what the loader added to its addresses. Both texts are borrowed.
 */
void symbols_add_plugin(const char *name, const char *image, uintptr_t bias);
bool symbols_have_plugins(void);

/* The first such symbol that a library's file needs from others, or NULL. */
const char *symbols_find_import(const char *image, bool (*is_wanted)(const char *symbol));

/* A hash of the whole program, LLVM included, in hex. Free it with g_free. */
char *symbols_build_id(void);

/* Calls `visit` with the demangled name of the function at each address, in order. A frame in a shared
 * library reads "[libc.so.6] abort", and one in a plugin "[plugin libMine.so] run". Avoids the heap, for use
 * in a signal handler. */
void symbols_name_frames(const uintptr_t *addresses, size_t count, void (*visit)(const char *name));

/* For g_free, and so not for a signal handler. NULL if it is no C++ name. */
char *symbols_demangle(const char *symbol);
