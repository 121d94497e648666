#include "server/worker/arena.h"

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>

enum {
    ALIGNMENT = 16,
    LARGEST_FINE_LOG =
        9, /* up to here each multiple of the alignment is a class; then there are four per doubling */
    LARGEST_LOG = 18,
    FINE_CLASSES = (1 << LARGEST_FINE_LOG) / ALIGNMENT,
    CLASS_COUNT = FINE_CLASSES + 4 * (LARGEST_LOG - LARGEST_FINE_LOG),
    SPAN = 16 * 1024, /* all blocks in a span are of one class, so a block needs no header */
    HUGE_PAGE = 2 << 20,
    GROWTH = 2 * HUGE_PAGE,
    RESERVED = 16 << 20, /* what a small module for AMDGPU takes */
    MOST_SPANS = 2 << 20,
};

/* Far from where the kernel puts anything, so that the arena can grow in one piece. */
#define LOWEST_BASE ((uintptr_t)1 << 44)

typedef struct {
    void *freed; /* each block starts with the address of the next */
    char *next, *end;
} Class;

static struct {
    size_t largest; /* 0 while it is off */
    char *base;
    size_t used, mapped;
    Class classes[CLASS_COUNT];
} arena;

static uint8_t class_of_span[MOST_SPANS];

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

/* `size` is at least 1. */
static size_t class_for(size_t size) {
    size_t last = size - 1;
    if (last < 1 << LARGEST_FINE_LOG)
        return last / ALIGNMENT;
    size_t log = g_bit_storage(last) - 1;
    return FINE_CLASSES + 4 * (log - LARGEST_FINE_LOG) + (last >> (log - 2)) % 4;
}

static size_t size_of_class(size_t class) {
    if (class < FINE_CLASSES)
        return (class + 1) * ALIGNMENT;
    size_t step = class - FINE_CLASSES;
    return (5 + step % 4) << (LARGEST_FINE_LOG + step / 4 - 2);
}

static bool grow(void) {
    if (!arena.base)
        arena.base = (char *)(LOWEST_BASE + (uintptr_t)(arc4random() % (1 << 22)) * HUGE_PAGE);
    char *end = arena.base + arena.mapped;
    if ((arena.mapped + GROWTH) / SPAN > MOST_SPANS ||
        mmap(end, GROWTH, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) !=
            end)
        return false;
    madvise(end, GROWTH, MADV_HUGEPAGE);
    arena.mapped += GROWTH;
    return true;
}

static G_GNUC_NO_INLINE void *take_from_new_spans(size_t class) {
    size_t size = size_of_class(class);
    size_t length = ((size < SPAN * 4 ? size * 4 : size) + SPAN - 1) / SPAN * SPAN;
    if (arena.used + length > arena.mapped && !grow())
        return system_malloc(size);
    char *start = arena.base + arena.used;
    memset(class_of_span + arena.used / SPAN, (int)class, length / SPAN);
    arena.used += length;
    arena.classes[class] = (Class){.next = start + size, .end = start + length / size * size};
    return start;
}

void *arena_malloc(size_t size) {
    if (size - 1 >= arena.largest)
        return system_malloc(size);
    size_t index = class_for(size);
    Class *class = &arena.classes[index];
    void *block = class->freed;
    if (block) {
        class->freed = *(void **)block;
        return block;
    }
    if (class->next == class->end)
        return take_from_new_spans(index);
    block = class->next;
    class->next += size_of_class(index);
    return block;
}

static bool find_class(const void *block, size_t *class) {
    size_t offset = (uintptr_t)block - (uintptr_t)arena.base;
    if (offset >= arena.used)
        return false;
    *class = class_of_span[offset / SPAN];
    return true;
}

void arena_free(void *block) {
    size_t class = 0;
    if (find_class(block, &class)) {
        *(void **)block = arena.classes[class].freed;
        arena.classes[class].freed = block;
    } else if (block) {
        system_free(block);
    }
}

void *arena_calloc(size_t count, size_t size) {
    size_t total = 0;
    if (!g_size_checked_mul(&total, count, size) || total - 1 >= arena.largest)
        return system_calloc(count, size);
    void *block = arena_malloc(total);
    return block ? memset(block, 0, total) : NULL;
}

void *arena_realloc(void *block, size_t size) {
    size_t class = 0;
    if (!find_class(block, &class))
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
    return alignment <= ALIGNMENT ? arena_malloc(size) : system_aligned_alloc(alignment, size);
}

void arena_reserve(void) {
    while (arena.mapped < RESERVED && grow())
        continue;
}

bool arena_touch_more(void) {
    static size_t touched;
    if (touched < arena.mapped && madvise(arena.base + touched, HUGE_PAGE, MADV_POPULATE_WRITE) == 0)
        touched += HUGE_PAGE;
    else
        touched = arena.mapped;
    return touched < arena.mapped;
}

void arena_enable(void) {
    arena.largest = 1 << LARGEST_LOG;
}
