/* What the interpreter's own functions share: their tables, their state in a run, and access to their
 * arguments. */
#pragma once

#include "server/worker/interpreter/memory.h"

/* Each ends with an entry that has no name. */
extern const Builtin integer_builtins[], vector_builtins[], marker_builtins[], maths_builtins[],
    heap_builtins[], string_builtins[], stream_builtins[], process_builtins[], thread_builtins[],
    exception_builtins[], gpu_builtins[];

enum { STREAM_OUT, STREAM_ERROR, STREAM_IN, STREAM_COUNT };

typedef struct {
    Cell function, argument;
} ExitHandler;

typedef struct {
    unsigned blocks, block, size[3];
    unsigned arrived, barriers_passed;
} Grid;

typedef enum {
    LIBRARY_ERRNO = STREAM_COUNT,
    LIBRARY_DISPATCH_PACKET,
    LIBRARY_HIDDEN_ARGUMENTS,
    LIBRARY_CHARACTER_CLASSES,
    LIBRARY_UPPER_CASES,
    LIBRARY_LOWER_CASES,
    LIBRARY_OBJECT_COUNT
} LibraryObject;

typedef struct Library {
    Object *objects[LIBRARY_OBJECT_COUNT]; /* the streams first */
    GArray *exit_handlers;
    GHashTable *locks; /* by address */
    GString *text;     /* for any one call to use */
    GRand *random;
    Grid grid;
} Library;

Library *library_of(Machine *m);
void library_end(Machine *m);

/* It is made when first asked for, and holds zeros then. */
Object *library_object(Machine *m, int which);

void library_set_errno(Machine *m, Cell number);

/* An argument that decides what the function does. */
uint64_t number_argument(Machine *m, const Invocation *call, size_t index);
int64_t signed_argument(Machine *m, const Invocation *call, size_t index);

/* These find the result's place anew, so they hold after a callback too. A number is cut to the result's
 * width. */
void give(Machine *m, const Invocation *call, Cell result);

static inline void give_number(Machine *m, const Invocation *call, uint64_t number) {
    give(m, call, cell_of(number));
}

/* One byte of a text, which decides what the function does. */
uint8_t text_byte(Machine *m, Cell text, uint64_t index);
uint64_t text_length(Machine *m, Cell text, uint64_t most);

/* It lasts until the next call. */
const char *text_read(Machine *m, Cell text, uint64_t most);

/* With its NUL. */
void text_write(Machine *m, Cell to, const char *text, size_t length);

void do_nothing(Machine *m, const Invocation *call);
void give_first_argument(Machine *m, const Invocation *call);

/* `detail` is the result. */
void give_detail(Machine *m, const Invocation *call);
