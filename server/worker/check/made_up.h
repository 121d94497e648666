/* The numbers of one try. They follow from the try's number and a seed, so both runs get the same ones. */
#pragma once

#include "server/worker/interpreter/machine.h"

enum { PAGE_BYTES = 4096, LEAST_MADE_UP_ADDRESS = 1 << 28, MOST_CONSTANTS = 64, EDGE_TRIES = 8 };

/* The constants of the function that is called. */
typedef struct {
    int64_t integers[MOST_CONSTANTS];
    double floats[MOST_CONSTANTS];
    unsigned integer_count, float_count;
} Constants;

typedef struct {
    unsigned number; /* from 1 */
    Constants constants;
} Try;

static inline uint64_t seed_with(uint64_t seed, uint64_t more) {
    uint64_t bits = (seed ^ (seed >> 29) ^ more) * 0x9e3779b97f4a7c15ULL + more + 1;
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93ULL;
    return bits ^ (bits >> 32);
}

void made_up_collect_constants(LLVMValueRef function, Constants *constants);

/* An integer or a float. The first tries give an argument the edge values, and many later ones the constants.
 */
void made_up_argument(const Try *try, uint64_t seed, const Type *scalar, Cell *value);
void made_up_answer(const Try *try, uint64_t seed, const Type *scalar, Cell *value);

/* Moves an integer into the range that is promised, if any is. */
void made_up_fit(const ExtPromises *promises, const Type *scalar, Cell *value);

/* The start of a page that is far from all real objects. */
uint64_t made_up_address(uint64_t seed);

/* `style` chooses what kind of data it is. */
void made_up_fill(Machine *m, uint64_t seed, uint64_t style, Object *object);
