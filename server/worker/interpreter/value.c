#include "server/worker/interpreter/value.h"

static void measure(Type *type, LLVMTargetDataRef layout) {
    type->store_size = LLVMStoreSizeOfType(layout, type->llvm);
    type->size = LLVMABISizeOfType(layout, type->llvm);
}

static void describe_scalar(Type *type, TypeKind kind, LLVMTargetDataRef layout) {
    type->kind = kind;
    type->bits = (unsigned)LLVMSizeOfTypeInBits(layout, type->llvm);
    type->cells = (type->bits + CELL_BITS - 1) / CELL_BITS;
    type->count = 1;
    type->element = type;
    measure(type, layout);
}

static void describe_row(Type *type, TypeKind kind, uint64_t count, GHashTable *known,
                         LLVMTargetDataRef layout) {
    type->element = type_of(known, layout, LLVMGetElementType(type->llvm));
    if (type->element->kind == TYPE_UNSUPPORTED)
        return;
    type->kind = kind;
    measure(type, layout);
    /* LLVM-C of some versions cuts an array's length to 32 bits. */
    type->count = kind == TYPE_ARRAY && type->element->size ? type->size / type->element->size : count;
    type->cells = MIN(MIN(type->count, MOST_CELLS + 1) * type->element->cells, MOST_CELLS + 1);
}

static void describe_struct(Type *type, GHashTable *known, LLVMTargetDataRef layout) {
    if (!LLVMTypeIsSized(type->llvm))
        return;
    type->count = LLVMCountStructElementTypes(type->llvm);
    type->members = g_new0(Member, type->count + 1);
    for (unsigned i = 0; i < type->count; i++) {
        const Type *member = type_of(known, layout, LLVMStructGetTypeAtIndex(type->llvm, i));
        if (member->kind == TYPE_UNSUPPORTED)
            return;
        type->members[i] = (Member){member, 0, type->cells};
        type->cells = MIN(type->cells + member->cells, MOST_CELLS + 1);
    }
    for (unsigned i = 0; i < type->count; i++)
        type->members[i].offset = LLVMOffsetOfElement(layout, type->llvm, i);
    type->kind = TYPE_STRUCT;
    measure(type, layout);
}

static void describe(Type *type, GHashTable *known, LLVMTargetDataRef layout) {
    switch (type->format) {
    case LLVMIntegerTypeKind:
        describe_scalar(type, TYPE_INTEGER, layout);
        break;
    case LLVMHalfTypeKind:
    case LLVMBFloatTypeKind:
    case LLVMFloatTypeKind:
    case LLVMDoubleTypeKind:
    case LLVMX86_FP80TypeKind:
    case LLVMFP128TypeKind:
    case LLVMPPC_FP128TypeKind:
        describe_scalar(type, TYPE_FLOAT, layout);
        break;
    case LLVMPointerTypeKind:
        describe_scalar(type, TYPE_POINTER, layout);
        type->address_space = LLVMGetPointerAddressSpace(type->llvm);
        type->index_bits = ext_index_bits(layout, type->address_space);
        if (type->bits > CELL_BITS)
            type->kind = TYPE_UNSUPPORTED;
        break;
    case LLVMVectorTypeKind:
        describe_row(type, TYPE_VECTOR, LLVMGetVectorSize(type->llvm), known, layout);
        break;
    case LLVMArrayTypeKind:
        describe_row(type, TYPE_ARRAY, LLVMGetArrayLength(type->llvm), known, layout);
        break;
    case LLVMStructTypeKind:
        describe_struct(type, known, layout);
        break;
    case LLVMVoidTypeKind:
    case LLVMLabelTypeKind:
    case LLVMMetadataTypeKind:
    case LLVMTokenTypeKind:
        type->kind = TYPE_NOTHING;
        break;
    default:
        break;
    }
}

const Type *type_of(GHashTable *known, LLVMTargetDataRef layout, LLVMTypeRef llvm) {
    Type *type = g_hash_table_lookup(known, llvm);
    if (type)
        return type;
    type = g_new(Type, 1);
    *type = (Type){.kind = TYPE_UNSUPPORTED, .format = LLVMGetTypeKind(llvm), .llvm = llvm};
    g_hash_table_insert(known, llvm, type);
    describe(type, known, layout);
    return type;
}

void type_free(void *type) {
    g_free(((Type *)type)->members);
    g_free(type);
}

bool types_match(const Type *a, const Type *b) {
    if (a->kind != b->kind || a->format != b->format || a->bits != b->bits || a->count != b->count ||
        a->kind == TYPE_UNSUPPORTED)
        return false;
    for (uint64_t i = 0; a != b && !type_is_scalar(a) && i < (a->members ? a->count : MIN(a->count, 1)); i++)
        if (!types_match(type_member(a, i).type, type_member(b, i).type))
            return false;
    return true;
}

void type_each_scalar(const Type *type, size_t first_cell, ScalarVisitor *visit, void *user) {
    if (type_is_scalar(type))
        visit(user, type, first_cell);
    else
        for (uint64_t i = 0; type->cells && i < type->count; i++)
            type_each_scalar(type_member(type, i).type, first_cell + type_member(type, i).first_cell, visit,
                             user);
}

static void set_undef(void *value, const Type *scalar, size_t first_cell) {
    for (size_t i = 0; i < scalar->cells; i++)
        ((Cell *)value)[first_cell + i] = cell_undef(type_cell_mask(scalar, i));
}

void value_set_undef(const Type *type, Cell *value) {
    type_each_scalar(type, 0, set_undef, value);
}

/* Where a bit of a vector lies, and how many bits follow it in that cell. */
typedef struct {
    size_t cell;
    unsigned bit, room;
} BitPlace;

static BitPlace place_of(const Type *type, uint64_t position, bool is_big_endian) {
    const Type *lane = type->element;
    uint64_t index = position / lane->bits;
    unsigned within = position % lane->bits, bit = within % CELL_BITS;
    return (BitPlace){(is_big_endian ? type->count - 1 - index : index) * lane->cells + within / CELL_BITS,
                      bit, MIN(CELL_BITS - bit, lane->bits - within)};
}

static void add_piece(Cell *cell, Cell piece) {
    bool mixes_kinds = cell->open && piece.open && (cell->flags ^ piece.flags) & CELL_UNDEF;
    cell->bits |= piece.bits;
    cell->open |= piece.open;
    cell->flags |= (piece.open ? piece.flags & ~CELL_NONZERO : 0) | (mixes_kinds ? CELL_UNSURE : 0);
}

void value_repack(const Type *type, const Cell *value, const Type *new_type, Cell *result,
                  bool is_big_endian) {
    cells_fill(result, cell_of(0), new_type->cells);
    for (uint64_t at = 0, count; at < type->count * type->element->bits; at += count) {
        BitPlace from = place_of(type, at, is_big_endian), to = place_of(new_type, at, is_big_endian);
        const Cell *source = &value[from.cell];
        count = MIN(from.room, to.room);
        if (count == CELL_BITS)
            result[to.cell] = *source;
        else
            add_piece(&result[to.cell], (Cell){.bits = (source->bits >> from.bit & low_bits(count)) << to.bit,
                                               .open = (source->open >> from.bit & low_bits(count)) << to.bit,
                                               .flags = source->flags});
    }
    size_t width = new_type->element->cells;
    for (Cell *lane = result; lane < result + new_type->cells; lane += width) {
        unsigned flags = cells_summary(lane, width).flags;
        for (size_t i = 0; flags & (CELL_POISON | CELL_UNSURE) && i < width; i++)
            lane[i] = cell_blurred(lane[i].bits, 0, flags);
    }
}

uint64_t *value_buffer(size_t buffer) {
    static uint64_t *buffers;
    if (!buffers)
        buffers = g_new0(uint64_t, WORD_BUFFERS * MOST_CELLS);
    return buffers + buffer * MOST_CELLS;
}

uint64_t *value_words(const Type *scalar, const Cell *value, size_t buffer) {
    uint64_t *words = value ? value_buffer(buffer) : NULL;
    for (size_t i = 0; words && i < scalar->cells; i++)
        words[i] = value[i].bits;
    return words;
}

void value_set_words(const Type *scalar, Cell *result, const uint64_t *words, Cell summary) {
    for (size_t i = 0; i < scalar->cells; i++)
        result[i] = cell_blurred(words[i], summary.open ? type_cell_mask(scalar, i) : 0, summary.flags);
}
