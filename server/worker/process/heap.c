#include "server/worker/process/heap.h"

#include <glib.h>
#include <malloc.h>
#include <stdint.h>

/* Neither pattern makes a valid address, so a pointer that is read from such bytes faults at once. */
enum { PADDING = 64, NEW_BYTE = 0xA5, FREED_BYTE = 0xDD };

void *system_malloc(size_t size) __asm__("__libc_malloc");
void *system_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *system_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *system_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void system_free(void *block) __asm__("__libc_free");

/* Under these symbols they serve shared libraries too. */
void *heap_malloc(size_t size) __asm__("malloc");
void *heap_calloc(size_t count, size_t size) __asm__("calloc");
void *heap_realloc(void *block, size_t size) __asm__("realloc");
void *heap_aligned_alloc(size_t alignment, size_t size) __asm__("aligned_alloc");
void heap_free(void *block) __asm__("free");

static bool is_scribbled, ran_out;
static size_t refusals;

static void *noted(void *block) {
    ran_out = !block;
    refusals += ran_out;
    return block;
}

static size_t padded(size_t size) {
    return size > SIZE_MAX - PADDING ? SIZE_MAX : size + PADDING;
}

static void *filled(void *block) {
    return block ? memset(block, NEW_BYTE, malloc_usable_size(block)) : NULL;
}

void *heap_malloc(size_t size) {
    return noted(is_scribbled ? filled(system_malloc(padded(size))) : system_malloc(size));
}

void *heap_aligned_alloc(size_t alignment, size_t size) {
    return noted(is_scribbled ? filled(system_memalign(alignment, padded(size)))
                              : system_memalign(alignment, size));
}

void *heap_calloc(size_t count, size_t size) {
    size_t total = 0;
    if (!is_scribbled || !g_size_checked_mul(&total, count, size))
        return noted(system_calloc(count, size));
    void *block = heap_malloc(total);
    return block ? memset(block, 0, total) : NULL;
}

void heap_free(void *block) {
    if (is_scribbled && block)
        memset(block, FREED_BYTE, malloc_usable_size(block));
    system_free(block);
}

/* A scribbled block always moves, so that pointers into the old one go bad. */
void *heap_realloc(void *block, size_t size) {
    if (block && !size) {
        heap_free(block);
        return NULL;
    }
    if (!is_scribbled)
        return noted(system_realloc(block, size));
    void *moved = heap_malloc(size);
    if (moved && block) {
        memcpy(moved, block, MIN(size, malloc_usable_size(block)));
        heap_free(block);
    }
    return moved;
}

void heap_scribble(void) {
    is_scribbled = true;
}

bool heap_ran_out(void) {
    return ran_out;
}

size_t heap_refusals(void) {
    return refusals;
}
