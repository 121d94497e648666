#include "server/worker/heap/arena.h"

#include "server/worker/heap/size_classes.h"
#include "server/worker/heap/spans.h"

/* The blocks that were freed last are used first, since they are still in the processor's cache. */
typedef struct {
    size_t count;
    void *blocks[2 * BATCH_BLOCKS];
} Recent;

static Recent recent_of_class[CLASS_COUNT];
static size_t largest_block; /* 0 while the arena is off */

void *system_malloc(size_t size) __asm__("__real_malloc");
void *system_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *system_realloc(void *block, size_t size) __asm__("__real_realloc");
void *system_aligned_alloc(size_t alignment, size_t size) __asm__("__real_aligned_alloc");
void system_free(void *block) __asm__("__real_free");

void *arena_malloc(size_t size) __asm__("__wrap_malloc");
void *arena_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *arena_realloc(void *block, size_t size) __asm__("__wrap_realloc");
void *arena_aligned_alloc(size_t alignment, size_t size) __asm__("__wrap_aligned_alloc");
void arena_free(void *block) __asm__("__wrap_free");

static G_GNUC_NO_INLINE void *refill_and_take(size_t class) {
    Recent *recent = &recent_of_class[class];
    recent->count = spans_take(class, recent->blocks);
    return recent->count ? recent->blocks[--recent->count] : system_malloc(size_of_class(class));
}

static G_GNUC_NO_INLINE void give_back_older_half(size_t class) {
    Recent *recent = &recent_of_class[class];
    spans_give_back(class, recent->blocks);
    recent->count = BATCH_BLOCKS;
    memcpy(recent->blocks, recent->blocks + BATCH_BLOCKS, sizeof recent->blocks / 2);
}

void *arena_malloc(size_t size) {
    if (size - 1 >= largest_block)
        return system_malloc(size);
    size_t class = class_for(size);
    Recent *recent = &recent_of_class[class];
    return recent->count ? recent->blocks[--recent->count] : refill_and_take(class);
}

void arena_free(void *block) {
    size_t class = 0;
    if (spans_find_class(block, &class)) {
        Recent *recent = &recent_of_class[class];
        recent->blocks[recent->count++] = block;
        if (recent->count == G_N_ELEMENTS(recent->blocks))
            give_back_older_half(class);
    } else if (block) {
        system_free(block);
    }
}

void *arena_calloc(size_t count, size_t size) {
    size_t total = 0;
    if (!g_size_checked_mul(&total, count, size) || total - 1 >= largest_block)
        return system_calloc(count, size);
    void *block = arena_malloc(total);
    return block ? memset(block, 0, total) : NULL;
}

void *arena_realloc(void *block, size_t size) {
    size_t class = 0;
    if (!spans_find_class(block, &class))
        return block ? system_realloc(block, size) : arena_malloc(size);
    if (size <= size_of_class(class))
        return block;
    void *larger = arena_malloc(size);
    if (larger) {
        memcpy(larger, block, size_of_class(class));
        arena_free(block);
    }
    return larger;
}

void *arena_aligned_alloc(size_t alignment, size_t size) {
    return alignment <= BLOCK_ALIGNMENT ? arena_malloc(size) : system_aligned_alloc(alignment, size);
}

void arena_enable(void) {
    largest_block = 1 << LARGEST_BLOCK_LOG;
}
