#include "server/worker/native/arena.h"

#include <glib.h>
#include <sys/mman.h>

static struct {
    uint64_t size;
    int placement;
    uint8_t *start;
} zones[] = {[ZONE_LOW] = {.size = 256 << 20, .placement = MAP_32BIT}, [ZONE_THREAD] = {.size = 1 << 20}};

static Exchange *exchange;
static ArenaMark taken;

static void *map_shared(uint64_t size, int placement) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | placement, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

void arena_map(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(zones); i++)
        zones[i].start = map_shared(zones[i].size, zones[i].placement);
    exchange = map_shared(sizeof *exchange, 0);
}

bool arena_is_usable(void) {
    return exchange && zones[ZONE_LOW].start && zones[ZONE_THREAD].start;
}

/* All of it is writable too, since a module may put a function or a variable into any section. */
bool arena_allow_execution(void) {
    return mprotect(zones[ZONE_LOW].start, zones[ZONE_LOW].size, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
}

Exchange *arena_exchange(void) {
    return exchange;
}

void arena_zero(uint8_t *bytes, uint64_t size) {
    enum { CHEAPER_TO_WRITE = 64 * ARENA_PAGE };
    uint64_t head = -(uintptr_t)bytes % ARENA_PAGE,
             pages = size > CHEAPER_TO_WRITE ? (size - head) & -(uint64_t)ARENA_PAGE : 0;
    if (pages && madvise(bytes + head, pages, MADV_REMOVE) == 0) {
        memset(bytes, 0, head);
        memset(bytes + head + pages, 0, size - head - pages);
    } else {
        memset(bytes, 0, size);
    }
}

uint8_t *arena_take(Zone zone, uint64_t size, uint64_t align) {
    uint64_t room = zones[zone].size - taken.used[zone];
    uint8_t *next = zones[zone].start + taken.used[zone];
    uint64_t padding = -(uintptr_t)next % MAX(align, 1);
    if (padding > room || size > room - padding)
        return NULL;
    taken.used[zone] += padding + size;
    arena_zero(next + padding, size);
    return next + padding;
}

ArenaMark arena_mark(void) {
    return taken;
}

void arena_release(ArenaMark mark) {
    taken = mark;
}
