/* Linked like a worker, so that this file's malloc and free are the arena's. */
#include "server/worker/heap/arena.h"
#include "server/worker/heap/size_classes.h"
#include "server/worker/heap/spans.h"

typedef struct {
    unsigned char *bytes;
    size_t size;
    unsigned char mark;
} Block;

static bool is_from_arena(const void *block) {
    return spans_find_class(block, &(size_t){0});
}

static void assert_filled(const unsigned char *bytes, size_t size, unsigned char mark) {
    g_assert_true(size == 0 || (bytes[0] == mark && memcmp(bytes, bytes + 1, size - 1) == 0));
}

static void test_each_size_gets_the_least_class_that_holds_it(void) {
    for (size_t size = 1; size <= 1 << LARGEST_BLOCK_LOG; size++) {
        size_t class = class_for(size);
        g_assert_cmpuint(class, <, CLASS_COUNT);
        g_assert_cmpuint(size_of_class(class), >=, size);
        g_assert_cmpuint(size_of_class(class) % BLOCK_ALIGNMENT, ==, 0);
        g_assert_true(class == 0 || size_of_class(class - 1) < size);
    }
}

/* Mostly small, as LLVM's are, and now and then past the largest class. */
static size_t draw_size(GRand *random) {
    int log = g_rand_int_range(random, 0, 200) ? g_rand_int_range(random, 1, 14)
                                               : g_rand_int_range(random, 14, LARGEST_BLOCK_LOG + 2);
    return (size_t)g_rand_int_range(random, 1, 1 << log);
}

static void replace(Block *block, GRand *random) {
    assert_filled(block->bytes, block->size, block->mark);
    size_t size = draw_size(random);
    int way = g_rand_int_range(random, 0, 3);
    if (way)
        g_clear_pointer(&block->bytes, free);
    unsigned char *bytes = way == 0 ? realloc(block->bytes, size) : way == 1 ? malloc(size) : calloc(size, 1);
    g_assert_nonnull(bytes);
    if (way == 0)
        assert_filled(bytes, MIN(size, block->size), block->mark);
    if (way == 2)
        assert_filled(bytes, size, 0);
    g_assert_cmpuint((uintptr_t)bytes % BLOCK_ALIGNMENT, ==, 0);
    *block = (Block){bytes, size, (unsigned char)g_rand_int_range(random, 1, 256)};
    memset(bytes, block->mark, size);
}

static void test_blocks_keep_their_bytes_while_others_come_and_go(void) {
    enum { BLOCKS = 20000, WAVES = 8 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    static Block blocks[BLOCKS];
    for (int wave = 0; wave < WAVES; wave++) {
        for (int step = 0; step < 2 * BLOCKS; step++)
            replace(&blocks[g_rand_int_range(random, 0, BLOCKS)], random);
        /* Every other wave leaves some blocks behind, and so spans that are partly free. */
        for (size_t i = 0; i < BLOCKS; i++) {
            assert_filled(blocks[i].bytes, blocks[i].size, blocks[i].mark);
            if (wave % 2 || i % 5) {
                free(blocks[i].bytes);
                blocks[i] = (Block){0};
            }
        }
    }
}

static void fill_and_free(size_t total, size_t size) {
    size_t count = total / size;
    g_autofree void **blocks = g_new(void *, count);
    for (size_t i = 0; i < count; i++) {
        blocks[i] = malloc(size);
        g_assert_true(is_from_arena(blocks[i]));
    }
    for (size_t i = 0; i < count; i++)
        free(blocks[i]);
}

static void test_what_one_size_has_freed_serves_another(void) {
    enum { TOTAL = 32 << 20 };
    fill_and_free(TOTAL + TOTAL / 4, 64);
    size_t used = span_map.used;
    for (size_t size = 128; size <= 4096; size *= 2)
        fill_and_free(TOTAL, size);
    g_assert_cmpuint(span_map.used, ==, used);
}

static void test_what_the_arena_does_not_serve_stays_with_the_library(void) {
    void *blocks[] = {malloc((1 << LARGEST_BLOCK_LOG) + 1), aligned_alloc(64, 64)};
    g_assert_cmpuint((uintptr_t)blocks[1] % 64, ==, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++) {
        g_assert_nonnull(blocks[i]);
        g_assert_false(is_from_arena(blocks[i]));
        free(blocks[i]);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    arena_enable();
    g_test_add_func("/arena/classes", test_each_size_gets_the_least_class_that_holds_it);
    g_test_add_func("/arena/reuse", test_what_one_size_has_freed_serves_another);
    g_test_add_func("/arena/churn", test_blocks_keep_their_bytes_while_others_come_and_go);
    g_test_add_func("/arena/library", test_what_the_arena_does_not_serve_stays_with_the_library);
    return g_test_run();
}
