/* A value is a row of cells: one for each 64 bits of each scalar in it, in the order of its elements.
 *
 * Every cell has real bits, so a run is always one that the IR allows. `open` marks the bits that another
 * such run might have otherwise, and the flags say why:
 *
 *   no flag  They were chosen: by freeze, for a NaN, by fast-math, or for an object's address. Using them is
 * harmless. UNDEF    Exactly these bits are undef. POISON   The value is poison. UNSURE   We have lost track.
 * Under another choice the value might be anything, even poison.
 *
 * Only what is certain is ever reported as undefined behaviour. */
#pragma once

#include "server/worker/ext/arithmetic.h"

#include <glib.h>

enum { CELL_UNDEF = 1, CELL_POISON = 2, CELL_UNSURE = 4, CELL_NONZERO = 8 /* chosen, but not 0 */ };
enum { CELL_BITS = 64, MOST_CELLS = 1 << 17 };

typedef struct {
    uint64_t bits, open;
    /* What a pointer points into. An integer has it too while it is that address; its high bits are then
     * open. */
    uint32_t object;
    uint32_t tag : 24; /* the parameter that such a pointer is based on; see guards.h */
    uint32_t flags : 8;
} Cell;

#define POISON ((Cell){.open = UINT64_MAX, .flags = CELL_POISON})

static inline uint64_t low_bits(unsigned count) {
    return count >= CELL_BITS ? UINT64_MAX : (1ULL << count) - 1;
}

static inline int64_t sign_extend(uint64_t bits, unsigned count) {
    return (int64_t)(bits << (CELL_BITS - count)) >> (CELL_BITS - count);
}

static inline Cell cell_of(uint64_t bits) {
    return (Cell){.bits = bits};
}

static inline Cell cell_chosen(uint64_t bits, uint64_t open) {
    return (Cell){.bits = bits, .open = open};
}

static inline Cell cell_unsure(uint64_t bits) {
    return (Cell){.bits = bits, .open = UINT64_MAX, .flags = CELL_UNSURE};
}

static inline Cell cell_undef(uint64_t open) {
    return (Cell){.open = open, .flags = CELL_UNDEF};
}

/* A result that depends in some unknown way on operands with these flags and some open bits. */
static inline Cell cell_blurred(uint64_t bits, uint64_t open, unsigned flags) {
    return flags & CELL_POISON                  ? POISON
           : flags & (CELL_UNDEF | CELL_UNSURE) ? cell_unsure(bits)
                                                : cell_chosen(bits, open);
}

/* All the flags and open bits of several cells. */
static inline Cell cells_summary(const Cell *cells, size_t count) {
    Cell summary = {0};
    for (size_t i = 0; i < count; i++) {
        summary.open |= cells[i].open;
        summary.flags |= cells[i].flags;
    }
    return summary;
}

static inline void cells_copy(Cell *to, const Cell *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
}

static inline void cells_fill(Cell *to, Cell cell, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = cell;
}

typedef enum {
    TYPE_NOTHING,
    TYPE_INTEGER,
    TYPE_FLOAT,
    TYPE_POINTER,
    TYPE_VECTOR,
    TYPE_ARRAY,
    TYPE_STRUCT,
    TYPE_UNSUPPORTED
} TypeKind;

typedef struct Type Type;

typedef struct {
    const Type *type;
    uint64_t offset; /* in bytes */
    uint64_t first_cell;
} Member;

struct Type {
    TypeKind kind;
    LLVMTypeKind format; /* of a float */
    unsigned bits, index_bits, address_space;
    uint64_t cells;      /* more than MOST_CELLS if no value can have this type */
    uint64_t count;      /* of elements or members; 1 for a scalar */
    const Type *element; /* a scalar's is itself */
    Member *members;
    uint64_t store_size, size; /* the latter with padding */
    LLVMTypeRef llvm;
};

static inline bool type_is_scalar(const Type *type) {
    return type->element == type;
}

static inline Member type_member(const Type *type, uint64_t index) {
    if (type->members)
        return type->members[index];
    const Type *element = type->element;
    return (Member){element, index * (type->kind == TYPE_VECTOR ? element->store_size : element->size),
                    index * element->cells};
}

/* The bits that a scalar has in one of its cells. */
static inline uint64_t type_cell_mask(const Type *scalar, size_t cell) {
    return low_bits(scalar->bits - (unsigned)cell * CELL_BITS);
}

/* Types are kept in `known`, a table from LLVM's that frees its values with type_free. */
const Type *type_of(GHashTable *known, LLVMTargetDataRef layout, LLVMTypeRef llvm);
void type_free(void *type);

/* Whether values of both types have the same cells, with the same meaning. They may be of different modules.
 */
bool types_match(const Type *a, const Type *b);

typedef void ScalarVisitor(void *user, const Type *scalar, size_t first_cell);
void type_each_scalar(const Type *type, size_t first_cell, ScalarVisitor *visit, void *user);

void value_set_undef(const Type *type, Cell *value);

/* Bitcast: the same bits in other lanes. */
void value_repack(const Type *type, const Cell *value, const Type *new_type, Cell *result,
                  bool is_big_endian);

/* A scalar's bits as words for APInt or APFloat, in one of a few buffers. They last until that is used again.
 */
enum { WORD_BUFFERS = 4 };
uint64_t *value_words(const Type *scalar, const Cell *value, size_t buffer);
uint64_t *value_buffer(size_t buffer);

/* The way back. With open bits or flags in `summary`, the whole result is blurred. */
void value_set_words(const Type *scalar, Cell *result, const uint64_t *words, Cell summary);
