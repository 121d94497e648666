#include "server/worker/heap/spans.h"

#include "server/worker/heap/size_classes.h"

#include <sys/mman.h>
#include <sys/queue.h>

enum {
    LARGEST_SMALL_BLOCK = 4096,
    WORD_BITS = 64,
    HUGE_PAGE = 2 << 20,
    CHUNK_BYTES = 2 * HUGE_PAGE, /* the step by which the range grows; no block lies in two */
    RESERVED_BYTES = 16 << 20,   /* what a small module for AMDGPU takes */
    SHARE_WORTH_REUSING = 4,     /* a span serves again once one block in so many is free */
};

/* Far from where the kernel puts anything, so that the range can grow in one piece. */
#define LOWEST_BASE ((uintptr_t)1 << 45)

/* A chunk starts with one of these for each of its spans. They describe only spans of small blocks. */
typedef struct Span {
    LIST_ENTRY(Span) link;
    uint32_t free_count;
    bool is_listed;
    uint64_t free_bits[SPAN_BYTES / BLOCK_ALIGNMENT / WORD_BITS];
} Span;

typedef LIST_HEAD(, Span) SpanList;

struct SpanMap span_map;
static size_t mapped;
static SpanList with_room[CLASS_COUNT], vacant;
static void *free_large_blocks[CLASS_COUNT]; /* each starts with the address of the next */

static Span *span_of(const void *block) {
    size_t offset = (uintptr_t)block % CHUNK_BYTES;
    return (Span *)((uintptr_t)block - offset) + offset / SPAN_BYTES;
}

static char *memory_of(const Span *span) {
    size_t offset = (uintptr_t)span % CHUNK_BYTES;
    return (char *)span - offset + offset / sizeof *span * SPAN_BYTES;
}

static size_t whole_spans(size_t bytes) {
    return (bytes + SPAN_BYTES - 1) / SPAN_BYTES * SPAN_BYTES;
}

static void set_class(const char *start, size_t length, size_t class) {
    memset(span_map.classes + (start - span_map.base) / SPAN_BYTES, (int)class, length / SPAN_BYTES);
}

static bool map_chunk(void) {
    if (!span_map.base)
        span_map.base = (char *)(LOWEST_BASE + (uintptr_t)(arc4random() % (1 << 21)) * CHUNK_BYTES);
    char *end = span_map.base + mapped;
    if ((mapped + CHUNK_BYTES) / SPAN_BYTES > MOST_SPANS ||
        mmap(end, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
             0) != end)
        return false;
    madvise(end, CHUNK_BYTES, MADV_HUGEPAGE);
    mapped += CHUNK_BYTES;
    return true;
}

/* `length` is of whole spans. NULL when memory is out. */
static char *take_new_memory(size_t length) {
    if (span_map.used % CHUNK_BYTES + length > CHUNK_BYTES)
        for (; span_map.used % CHUNK_BYTES; span_map.used += SPAN_BYTES)
            LIST_INSERT_HEAD(&vacant, span_of(span_map.base + span_map.used), link);
    if (span_map.used == mapped && !map_chunk())
        return NULL;
    if (span_map.used % CHUNK_BYTES == 0)
        span_map.used += whole_spans(CHUNK_BYTES / SPAN_BYTES * sizeof(Span));
    span_map.used += length;
    return span_map.base + span_map.used - length;
}

static void list(Span *span, size_t class) {
    LIST_INSERT_HEAD(&with_room[class], span, link);
    span->is_listed = true;
}

static void unlist(Span *span) {
    LIST_REMOVE(span, link);
    span->is_listed = false;
}

static Span *open_span(size_t class) {
    Span *span = LIST_FIRST(&vacant);
    if (span)
        LIST_REMOVE(span, link);
    char *memory = span ? memory_of(span) : take_new_memory(SPAN_BYTES);
    if (!memory)
        return NULL;
    set_class(memory, SPAN_BYTES, class);
    size_t count = SPAN_BYTES / size_of_class(class);
    span = span_of(memory);
    *span = (Span){.free_count = (uint32_t)count};
    memset(span->free_bits, 0xff, count / WORD_BITS * sizeof *span->free_bits);
    if (count % WORD_BITS)
        span->free_bits[count / WORD_BITS] = ((uint64_t)1 << count % WORD_BITS) - 1;
    list(span, class);
    return span;
}

static size_t take_small(size_t class, void **blocks) {
    Span *span = LIST_EMPTY(&with_room[class]) ? open_span(class) : LIST_FIRST(&with_room[class]);
    if (!span)
        return 0;
    char *memory = memory_of(span);
    size_t size = size_of_class(class), count = MIN(span->free_count, BATCH_BLOCKS);
    for (size_t word = 0, left = count; left; left--) {
        while (!span->free_bits[word])
            word++;
        uint64_t bits = span->free_bits[word];
        span->free_bits[word] = bits & (bits - 1);
        blocks[left - 1] = memory + (word * WORD_BITS + (size_t)__builtin_ctzll(bits)) * size;
        __builtin_prefetch(blocks[left - 1], true);
    }
    span->free_count -= (uint32_t)count;
    if (!span->free_count)
        unlist(span);
    return count;
}

static void give_back_small(size_t class, void *const *blocks) {
    uint32_t size = (uint32_t)size_of_class(class), capacity = SPAN_BYTES / size;
    for (size_t i = 0; i < BATCH_BLOCKS; i++) {
        Span *span = span_of(blocks[i]);
        uint32_t index = (uint32_t)((uintptr_t)blocks[i] % SPAN_BYTES) / size;
        span->free_bits[index / WORD_BITS] |= (uint64_t)1 << index % WORD_BITS;
        if (++span->free_count == capacity) {
            unlist(span);
            LIST_INSERT_HEAD(&vacant, span, link);
        } else if (!span->is_listed && span->free_count >= capacity / SHARE_WORTH_REUSING) {
            list(span, class);
        }
    }
}

static size_t take_large(size_t class, void **blocks) {
    if (free_large_blocks[class]) {
        blocks[0] = free_large_blocks[class];
        free_large_blocks[class] = *(void **)blocks[0];
        return 1;
    }
    /* Several at once where one alone would leave much of its spans unused. */
    size_t size = size_of_class(class), length = whole_spans(size / SPAN_BYTES < 4 ? size * 4 : size);
    char *memory = take_new_memory(length);
    if (!memory)
        return 0;
    set_class(memory, length, class);
    size_t count = length / size;
    for (size_t i = 0; i < count; i++)
        blocks[count - 1 - i] = memory + i * size;
    return count;
}

static void give_back_large(size_t class, void *const *blocks) {
    for (size_t i = 0; i < BATCH_BLOCKS; i++) {
        *(void **)blocks[i] = free_large_blocks[class];
        free_large_blocks[class] = blocks[i];
    }
}

size_t spans_take(size_t class, void *blocks[BATCH_BLOCKS]) {
    return size_of_class(class) <= LARGEST_SMALL_BLOCK ? take_small(class, blocks)
                                                       : take_large(class, blocks);
}

void spans_give_back(size_t class, void *const blocks[BATCH_BLOCKS]) {
    if (size_of_class(class) <= LARGEST_SMALL_BLOCK)
        give_back_small(class, blocks);
    else
        give_back_large(class, blocks);
}

void spans_reserve(void) {
    while (mapped < RESERVED_BYTES && map_chunk())
        continue;
}

bool spans_touch_more(void) {
    static size_t touched;
    if (touched < mapped && madvise(span_map.base + touched, HUGE_PAGE, MADV_POPULATE_WRITE) == 0)
        touched += HUGE_PAGE;
    else
        touched = mapped;
    return touched < mapped;
}
