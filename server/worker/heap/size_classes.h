/* The sizes to which the arena rounds a request: each multiple of the alignment at first, then four per
 * doubling. */
#pragma once

#include <glib.h>

enum {
    BLOCK_ALIGNMENT = 16,
    LARGEST_FINE_LOG = 9,
    LARGEST_BLOCK_LOG = 21,
    FINE_CLASSES = (1 << LARGEST_FINE_LOG) / BLOCK_ALIGNMENT,
    CLASS_COUNT = FINE_CLASSES + 4 * (LARGEST_BLOCK_LOG - LARGEST_FINE_LOG),
};

/* `size` is at least 1. */
static inline size_t class_for(size_t size) {
    size_t last = size - 1;
    if (last < 1 << LARGEST_FINE_LOG)
        return last / BLOCK_ALIGNMENT;
    size_t log = g_bit_storage(last) - 1;
    return FINE_CLASSES + 4 * (log - LARGEST_FINE_LOG) + (last >> (log - 2)) % 4;
}

static inline size_t size_of_class(size_t class) {
    if (class < FINE_CLASSES)
        return (class + 1) * BLOCK_ALIGNMENT;
    size_t step = class - FINE_CLASSES;
    return (5 + step % 4) << (LARGEST_FINE_LOG + step / 4 - 2);
}
