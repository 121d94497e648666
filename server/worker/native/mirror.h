/* The interpreter's values and memory, and their counterparts in the arena, where addresses differ. */
#pragma once

#include "server/worker/native/loaded_code.h"
#include "server/worker/native/recording.h"

typedef struct {
    Machine *machine; /* after the recorded run */
    const LoadedCode *code;
    GHashTable *buffers; /* from the id of an object that was given to its bytes in the arena */
    char *why_not;       /* set once something has no counterpart that the code needs */
} Mirror;

/* Gives all memory of the code the contents that the recorded run began with. The buffers are taken from the
 * arena.
 */
void mirror_start(Mirror *mirror, Machine *m, const LoadedCode *code, const Recording *recording);
void mirror_clear(Mirror *mirror);

void mirror_put(Mirror *mirror, const Cell *cells, size_t count, uint64_t *words);

/* Whether the words are a value that the cells allow. If `seen` is given, it gets them as cells, to be shown.
 */
bool mirror_allows(const Mirror *mirror, const Type *type, const Cell *cells, const uint64_t *words,
                   Cell *seen);

/* Compares the memory that a caller can see. It leaves the finding alone if that is the same. */
void mirror_compare_memory(const Mirror *mirror, RivalFinding *finding);
