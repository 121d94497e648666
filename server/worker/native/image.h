/* An x86-64 ELF object, linked into the arena. LLVM's own loader is of no use here: it cuts short an address
 * that does not fit its relocation, and that would look like a miscompile. */
#pragma once

#include "server/worker/ext/ext.h"

#include <glib.h>
#include <stdint.h>

typedef struct {
    GHashTable *symbols;                /* from the name of each global one to its address */
    GArray *constructors, *destructors; /* their addresses, in the order in which they run */
    GArray *sections;
} Image;

/* The address of a symbol that the object lacks, which must lie in the arena. 0 if there is none. */
typedef uint64_t ImageResolver(void *user, const char *name, bool is_thread_local);

bool image_is_possible(ExtBytes object);

/* NULL, with why, if it cannot be done. The object must outlive the image. */
Image *image_link(ExtBytes object, ImageResolver *resolve, void *user, char **fault);
void image_free(Image *image);

/* 0 if it has none of that name. */
uint64_t image_symbol(const Image *image, const char *name);

/* Gives all variables their first values again. */
void image_reset(const Image *image);

/* New code in the arena that goes on to `target`; 0 if that is full. The second passes only a number,
 * whatever convention it was called by, to a function that never returns. */
uint64_t image_jump_to(uint64_t target);
uint64_t image_jump_with(uint64_t target, uint32_t number);
