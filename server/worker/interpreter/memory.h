/* Reading and writing memory, with all the checks that the IR asks for. */
#pragma once

#include "server/worker/interpreter/objects.h"

typedef struct {
    Object *object;
    uint64_t offset;
} Place;

typedef enum { ACCESS_READ, ACCESS_WRITE } Access;

/* The run ends unless the pointer may be used so. The object has its bytes afterwards. */
Place memory_reach(Machine *m, Cell pointer, uint64_t size, uint64_t align, Access access);

/* The object that a pointer is meant for, or NULL. */
Object *memory_object_of(Machine *m, Cell pointer);

void memory_load(Machine *m, const Type *type, Cell pointer, uint64_t align, Cell *value);
void memory_store(Machine *m, const Type *type, Cell pointer, uint64_t align, const Cell *value);

/* These check nothing. An integer has up to 8 bytes. */
Cell memory_get(const Machine *m, Place place, size_t size);
void memory_put(Machine *m, Place place, size_t size, Cell integer);
void memory_put_value(Machine *m, const Type *type, Place place, const Cell *value);

/* For the library: an integer or a pointer at any alignment. */
Cell memory_read(Machine *m, Cell pointer, size_t size);
void memory_write(Machine *m, Cell pointer, size_t size, Cell integer);
Cell memory_read_pointer(Machine *m, Cell pointer);
void memory_write_pointer(Machine *m, Cell pointer, Cell value);

void memory_copy(Machine *m, Cell to, Cell from, uint64_t size);
void memory_fill(Machine *m, Cell to, Cell byte, uint64_t size);

static inline Cell pointer_plus(Cell pointer, uint64_t bytes) {
    pointer.bits += bytes;
    return pointer;
}
