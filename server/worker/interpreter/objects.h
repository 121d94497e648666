/* The objects of a run. No address is used twice, and each is aligned exactly as much as was asked for. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* What a byte holds. */
typedef enum {
    BYTE_DEFINED,
    BYTE_UNINITIALISED,
    BYTE_POISON,
    BYTE_UNSURE,
    BYTE_PARTLY_UNDEF, /* in these two, the object's `open` says which bits */
    BYTE_CHOSEN,
    BYTE_ADDRESS, /* the first of an address, whose origin is kept */
    BYTE_ADDRESS_REST
} ByteState;

void objects_start(Machine *m);

/* The objects so far stay for all runs. */
void objects_make_lasting(Machine *m);
void objects_reset(Machine *m);
void objects_end(Machine *m);

/* Its address must fit into `pointer_bits`. */
Object *object_new(Machine *m, ObjectKind kind, uint64_t size, uint64_t align, unsigned pointer_bits);
void object_free(Machine *m, Object *object);

/* Gives it its bytes, unless it has them; and takes them away, so that it starts afresh. */
void object_touch(Machine *m, Object *object);
void object_forget(Machine *m, Object *object);

/* NULL for no object, and for one that is so long gone that its slot is used again. */
static inline Object *object_with_id(const Machine *m, uint32_t id) {
    Object *object = m->objects->pdata[id & low_bits(OBJECT_SLOT_BITS)];
    return id && object->id == id ? object : NULL;
}

/* The live object that holds or ends at an address, or NULL. */
Object *object_at(const Machine *m, uint64_t address);

static inline Cell object_pointer(const Object *object) {
    return (Cell){.bits = object->base, .object = object->id};
}

/* For a message. Free it with g_free. */
char *object_describe(const Object *object);

/* An address as an integer of that many bits, and back. */
Cell address_of_pointer(const Machine *m, Cell pointer, unsigned bits);

static inline Cell pointer_of_address(Cell address) {
    address.open = address.object ? 0 : address.open;
    return address;
}

/* Whether an address so far from the start of an object is sure not to wrap, wherever that lies. */
static inline bool offset_is_near(int64_t offset, uint64_t object_size) {
    enum { MARGIN = 4096 };
    return offset >= -MARGIN && offset <= (int64_t)object_size + MARGIN;
}
