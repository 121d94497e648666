/* The memory that a job shares with its runner, at the same addresses in both. The job links code into it and
 * reads what that code leaves, as bytes that it does not trust. Only the runner can execute any of it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ARENA_PAGE = 4096, MOST_WORDS = 512, MOST_PRINTED = 4 << 20, PRINTED_STREAMS = 2 };

typedef struct {
    uint64_t size; /* may be more than the bytes hold */
    char bytes[MOST_PRINTED];
} Printed;

typedef struct {
    /* A call's arguments, and then its result: a word for each of the interpreter's cells. */
    uint64_t words[MOST_WORDS];
    Printed printed[PRINTED_STREAMS];
} Exchange;

typedef enum {
    ZONE_LOW,   /* below 2 GiB, where code that is not position-independent must lie */
    ZONE_THREAD /* near the thread pointer, for thread-local variables */
} Zone;

/* Before the runner is forked. If it fails, arena_is_usable says so. */
void arena_map(void);
bool arena_is_usable(void);

/* In the runner. */
bool arena_allow_execution(void);

Exchange *arena_exchange(void);

/* Zeroed bytes, or NULL if the zone is full. */
uint8_t *arena_take(Zone zone, uint64_t size, uint64_t align);
void arena_zero(uint8_t *bytes, uint64_t size);

/* What is taken after a mark is given back all at once. */
typedef struct {
    uint64_t used[ZONE_THREAD + 1];
} ArenaMark;

ArenaMark arena_mark(void);
void arena_release(ArenaMark mark);
