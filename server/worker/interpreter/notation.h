/* Values as people write them: -3, 0.5, true, null, poison, <1, 2>, [1, 2] and {1, 2.0}. A pointer may also
 * be `buffer` (with a number, to use one twice), a "text", or memory with a type and its contents: i32[1, 2,
 * 0*14]. */
#pragma once

#include "server/worker/interpreter/machine.h"

enum { BUFFER_BYTES = 4096, BUFFER_ALIGN = 256 };

void notation_append(Machine *m, GString *text, const Type *type, const Cell *value);
void notation_append_pointer(Machine *m, GString *text, Cell pointer);

/* Gives the object that is called `buffer` with that number. */
typedef Object *BufferMaker(Machine *m, unsigned number, unsigned pointer_bits, void *user);

typedef struct {
    const char *text; /* may be NULL */
    BufferMaker *make_buffer;
    void *user;
    char *complaint; /* set, as the run ends, if the text does not fit the function */
    GArray *typed;   /* of TypedBuffer, made anew for each run */
} WrittenArguments;

typedef struct {
    uint32_t object;
    const Type *element;
} TypedBuffer;

/* An ArgumentMaker for a WrittenArguments. Those of `main` are the words of its command line. */
void notation_read_arguments(Machine *m, const Function *function, Cell *cells, void *written);
void written_arguments_clear(WrittenArguments *written);

/* What a typed buffer holds now, in the form in which it was given. */
char *notation_of_buffer(Machine *m, const TypedBuffer *buffer);
