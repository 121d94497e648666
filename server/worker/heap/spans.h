/* The arena's memory: one range of huge pages, cut into spans. All blocks in a span are of one class, so a
 * block needs no header.
 *
 * Small blocks are handed out in address order from spans that have many free, so that what LLVM builds in
 * one go lies together however long the job has run. A span that becomes wholly free can serve any class. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SPAN_BYTES = 32 << 10, MOST_SPANS = 1 << 20, BATCH_BLOCKS = 16 };

/* Only spans.c writes it. It is here so that `free` needs no call. */
extern struct SpanMap {
    char *base;
    size_t used;
    uint8_t classes[MOST_SPANS];
} span_map;

/* False if the block is not from a span. */
static inline bool spans_find_class(const void *block, size_t *class) {
    size_t offset = (uintptr_t)block - (uintptr_t)span_map.base;
    if (offset >= span_map.used)
        return false;
    *class = span_map.classes[offset / SPAN_BYTES];
    return true;
}

/* Returns how many it took, none when memory is out. They are best used from the last to the first. */
size_t spans_take(size_t class, void *blocks[BATCH_BLOCKS]);

void spans_give_back(size_t class, void *const blocks[BATCH_BLOCKS]);

/* Maps the first addresses, which takes no memory yet. */
void spans_reserve(void);

/* Has the kernel clear the next huge page of those. False when there are no more. */
bool spans_touch_more(void);
