#include "server/worker/interpreter/memory.h"

#include "server/worker/interpreter/guards.h"

enum { NULL_PAGE = 4096, BYTES_PER_STEP = 16 };

Object *memory_object_of(Machine *m, Cell pointer) {
    if (pointer.object)
        return object_with_id(m, pointer.object);
    if (!pointer.open)
        return m->surroundings.object_at && pointer.bits >= NULL_PAGE
                   ? m->surroundings.object_at(m, pointer.bits)
                   : NULL;
    machine_spend(m, m->objects->len / 256);
    return object_at(m, pointer.bits);
}

static const char *verb(Access access) {
    return access == ACCESS_WRITE ? "write" : "read";
}

static noreturn void end_without_object(Machine *m, Cell pointer, Access access) {
    if (pointer.object)
        UNDEFINED(m, "a %s of memory that has been freed, or whose function has returned", verb(access));
    /* A GPU has memory at address 0, and so may any target in the eyes of a function with this attribute. */
    bool null_may_be_valid = m->is_for_gpu || m->has_valid_null;
    if (!pointer.open && pointer.bits < NULL_PAGE && !null_may_be_valid)
        UNDEFINED(m, "a %s through a null pointer", verb(access));
    UNSUPPORTED(m, "a %s at an address that belongs to no known object", verb(access));
}

static noreturn void end_with_fault(Machine *m, const Object *object, Cell pointer, uint64_t size,
                                    uint64_t align, Access access) {
    char name[200];
    g_autofree char *described = object_describe(object);
    g_strlcpy(name, described, sizeof name);
    g_clear_pointer(&described, g_free);
    int64_t offset = (int64_t)(pointer.bits - object->base);
    if (object->kind == OBJECT_CODE)
        UNSUPPORTED(m, "a %s of the code of %s", verb(access), name);
    if (object->is_freed)
        UNDEFINED(m, "a %s of %s, %s", verb(access), name,
                  object->kind == OBJECT_STACK ? "which is gone from the stack" : "which has been freed");
    if (object->is_asleep)
        UNDEFINED(m, "a write to %s outside its lifetime", name);
    bool is_outside = (uint64_t)offset > object->size || size > object->size - (uint64_t)offset;
    if (is_outside && object->may_be_larger)
        UNSUPPORTED(m, "a %s beyond what is known of %s", verb(access), name);
    if (is_outside)
        UNDEFINED(m,
                  "a %s of %" G_GUINT64_FORMAT " bytes at offset %" G_GINT64_FORMAT
                  " is outside %s, which has %" G_GUINT64_FORMAT,
                  verb(access), size, offset, name, object->size);
    if (access == ACCESS_WRITE && object->is_constant)
        UNDEFINED(m, "a write to the constant %s", name);
    UNDEFINED(m, "a %s at offset %" G_GINT64_FORMAT " of %s is not aligned to %" G_GUINT64_FORMAT " bytes",
              verb(access), offset, name, align);
}

static void note_rare_access(Machine *m, const Object *object, uint64_t align) {
    if (align > object->align)
        machine_doubt(m, "an object being more aligned than it must be");
    if (object->is_per_thread && m->thread->number)
        UNSUPPORTED(m, "a thread-local variable that is used without llvm.threadlocal.address");
}

Place memory_reach(Machine *m, Cell pointer, uint64_t size, uint64_t align, Access access) {
    Object *object = object_with_id(m, pointer.object);
    if (G_UNLIKELY(pointer.open || !object)) {
        machine_use(m, pointer, access == ACCESS_WRITE ? "a write through" : "a read through");
        if (!(object = memory_object_of(m, pointer)))
            end_without_object(m, pointer, access);
        pointer.tag = pointer.object ? pointer.tag : TAG_UNKNOWN;
    }
    uint64_t offset = pointer.bits - object->base;
    if (G_UNLIKELY(offset > object->size || size > object->size - offset || object->is_freed ||
                   pointer.bits & (align - 1) || object->kind == OBJECT_CODE ||
                   (access == ACCESS_WRITE && (object->is_constant || object->is_asleep))))
        end_with_fault(m, object, pointer, size, align, access);
    if (G_UNLIKELY(align > object->align || object->is_per_thread))
        note_rare_access(m, object, align);
    if (m->thread->guards->len)
        guards_check_access(m, object, pointer, size, access == ACCESS_WRITE);
    if (G_UNLIKELY(!object->bytes))
        object_touch(m, object);
    return (Place){object, offset};
}

static inline uint64_t read_bytes(const uint8_t *bytes, size_t size) {
    uint32_t half = 0;
    uint64_t word = 0;
    if (size == sizeof half)
        return memcpy(&half, bytes, sizeof half), half;
    if (size == sizeof word)
        return memcpy(&word, bytes, sizeof word), word;
    for (size_t i = 0; i < size; i++)
        word |= (uint64_t)bytes[i] << 8 * i;
    return word;
}

static inline void write_bytes(uint8_t *bytes, size_t size, uint64_t word) {
    if (size == sizeof(uint32_t))
        memcpy(bytes, &(uint32_t){(uint32_t)word}, sizeof(uint32_t));
    else if (size == sizeof word)
        memcpy(bytes, &word, sizeof word);
    else
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)(word >> 8 * i);
}

static inline uint64_t in_target_order(const Machine *m, uint64_t word, size_t size) {
    return m->is_big_endian ? GUINT64_SWAP_LE_BE(word) >> (CELL_BITS - 8 * size) % CELL_BITS : word;
}

static inline uint64_t states_of_address(size_t size) {
    return (0x0101010101010101ULL * BYTE_ADDRESS_REST & low_bits(8 * (unsigned)size)) -
           (BYTE_ADDRESS_REST - BYTE_ADDRESS);
}

static Cell get_open(const Machine *m, Place place, size_t size, uint64_t bits) {
    uint64_t open = 0;
    unsigned kinds = 0;
    for (size_t i = 0; i < size; i++) {
        ByteState state = place.object->states[place.offset + i];
        uint64_t byte = state == BYTE_PARTLY_UNDEF || state == BYTE_CHOSEN
                            ? place.object->open[place.offset + i]
                        : state ? 0xff
                                : 0;
        open |= byte << 8 * i;
        kinds |= 1U << state;
    }
    unsigned undef = 1U << BYTE_UNINITIALISED | 1U << BYTE_PARTLY_UNDEF;
    if (kinds & 1U << BYTE_POISON)
        return POISON;
    if (kinds & 1U << BYTE_UNSURE || (kinds & undef && kinds & ~(undef | 1U << BYTE_DEFINED)))
        return cell_unsure(bits);
    return (Cell){
        .bits = bits, .open = in_target_order(m, open, size), .flags = kinds & undef ? CELL_UNDEF : 0};
}

/* An address comes as a pointer. */
static inline Cell get(const Machine *m, Place place, size_t size) {
    const Object *object = place.object;
    uint64_t bits = in_target_order(m, read_bytes(object->bytes + place.offset, size), size);
    uint64_t states = read_bytes(object->states + place.offset, size);
    if (G_LIKELY(!states))
        return cell_of(bits);
    if (states != states_of_address(size) || object->states[place.offset + size] == BYTE_ADDRESS_REST)
        return get_open(m, place, size, bits);
    Origin origin = object->origins[place.offset >> m->origin_shift];
    return (Cell){.bits = bits, .object = origin.object, .tag = origin.tag};
}

Cell memory_get(const Machine *m, Place place, size_t size) {
    return address_of_pointer(m, get(m, place, size), 8 * (unsigned)size);
}

static Origin *origin_at(Machine *m, Object *object, uint64_t offset) {
    if (!object->origins)
        object->origins = g_new0(Origin, (object->size >> m->origin_shift) + 1);
    return &object->origins[offset >> m->origin_shift];
}

static void put_open(const Machine *m, Place place, size_t size, Cell cell) {
    uint64_t open = in_target_order(m, cell.open & low_bits(8 * (unsigned)size), size);
    ByteState state = cell.flags & CELL_POISON   ? BYTE_POISON
                      : cell.flags & CELL_UNSURE ? BYTE_UNSURE
                      : cell.flags & CELL_UNDEF  ? BYTE_PARTLY_UNDEF
                                                 : BYTE_CHOSEN;
    write_bytes(place.object->open + place.offset, size, open);
    for (size_t i = 0; i < size; i++, open >>= 8)
        place.object->states[place.offset + i] = open & 0xff ? state : BYTE_DEFINED;
}

void memory_put(Machine *m, Place place, size_t size, Cell integer) {
    write_bytes(place.object->bytes + place.offset, size, in_target_order(m, integer.bits, size));
    if (integer.object && size >> m->origin_shift) {
        write_bytes(place.object->states + place.offset, size, states_of_address(size));
        *origin_at(m, place.object, place.offset) = (Origin){integer.object, integer.tag};
    } else if (G_LIKELY(!integer.open && !integer.object)) {
        write_bytes(place.object->states + place.offset, size, 0);
    } else {
        put_open(m, place, size, integer.object ? cell_chosen(integer.bits, UINT64_MAX) : integer);
    }
}

static Place moved(Place place, uint64_t bytes) {
    return (Place){place.object, place.offset + bytes};
}

/* The bytes of one of a scalar's cells. */
static Place part_of(const Machine *m, const Type *type, Place place, size_t cell, size_t *size) {
    *size = MIN(type->store_size - 8 * cell, 8);
    return moved(place, m->is_big_endian ? type->store_size - 8 * cell - *size : 8 * cell);
}

static void get_scalar(const Machine *m, const Type *type, Place place, Cell *value) {
    for (size_t i = 0, size; i < type->cells; i++) {
        Place part = part_of(m, type, place, i, &size);
        Cell cell = memory_get(m, part, size);
        uint64_t mask = type_cell_mask(type, i);
        /* Bytes that were not written with this type give an undefined result. */
        if (cell.bits & ~mask & ~cell.open)
            cell = cell_unsure(cell.bits);
        cell.bits &= mask;
        if (!(cell.flags & (CELL_POISON | CELL_UNSURE)) && !(cell.open &= mask))
            cell = cell_of(cell.bits);
        value[i] = cell;
    }
    unsigned flags = cells_summary(value, type->cells).flags;
    for (size_t i = 0; flags & (CELL_POISON | CELL_UNSURE) && i < type->cells; i++)
        value[i] = cell_blurred(value[i].bits, 0, flags);
}

static void put_scalar(Machine *m, const Type *type, Place place, const Cell *value) {
    for (size_t i = 0, size; i < type->cells; i++) {
        Place part = part_of(m, type, place, i, &size);
        Cell cell = type->kind == TYPE_POINTER && value[i].open ? address_of_pointer(m, value[i], type->bits)
                                                                : value[i];
        cell.open |= low_bits(8 * (unsigned)size) & ~type_cell_mask(type, i);
        memory_put(m, part, size, cell);
    }
}

/* The integer as which a vector lies in memory if its lanes are no whole bytes; else NULL. */
static const Type *packed_form(Machine *m, const Type *type) {
    if (type->kind != TYPE_VECTOR || type->element->bits % 8 == 0)
        return NULL;
    return machine_type(
        m, LLVMIntTypeInContext(LLVMGetTypeContext(type->llvm), (unsigned)type->count * type->element->bits));
}

static void get_value(Machine *m, const Type *type, Place place, Cell *value) {
    const Type *packed = packed_form(m, type);
    if (type->kind == TYPE_POINTER) {
        *value = get(m, place, type->store_size);
    } else if (type_is_scalar(type)) {
        get_scalar(m, type, place, value);
    } else if (packed) {
        g_autofree Cell *whole = g_new(Cell, packed->cells);
        get_scalar(m, packed, place, whole);
        value_repack(packed, whole, type, value, m->is_big_endian);
    } else {
        for (uint64_t i = 0; type->cells && i < type->count; i++) {
            Member member = type_member(type, i);
            get_value(m, member.type, moved(place, member.offset), value + member.first_cell);
        }
    }
}

void memory_put_value(Machine *m, const Type *type, Place place, const Cell *value) {
    const Type *packed = packed_form(m, type);
    if (type_is_scalar(type)) {
        put_scalar(m, type, place, value);
    } else if (packed) {
        g_autofree Cell *whole = g_new(Cell, packed->cells);
        value_repack(type, value, packed, whole, m->is_big_endian);
        put_scalar(m, packed, place, whole);
    } else {
        memset(place.object->states + place.offset, BYTE_UNINITIALISED, type->store_size); /* the padding */
        for (uint64_t i = 0; type->cells && i < type->count; i++) {
            Member member = type_member(type, i);
            memory_put_value(m, member.type, moved(place, member.offset), value + member.first_cell);
        }
    }
}

static inline bool is_plain(const Type *type) {
    return type->cells == 1 && type->bits == 8 * type->store_size;
}

void memory_load(Machine *m, const Type *type, Cell pointer, uint64_t align, Cell *value) {
    if (!type->store_size)
        return;
    Place place = memory_reach(m, pointer, type->store_size, align, ACCESS_READ);
    if (G_UNLIKELY(place.object->is_asleep)) {
        cells_fill(value, POISON, type->cells);
    } else if (is_plain(type)) {
        *value = get(m, place, type->store_size);
        if (G_UNLIKELY(value->object) && type->kind != TYPE_POINTER)
            *value = address_of_pointer(m, *value, type->bits);
    } else {
        get_value(m, type, place, value);
    }
}

void memory_store(Machine *m, const Type *type, Cell pointer, uint64_t align, const Cell *value) {
    if (!type->store_size)
        return;
    Place place = memory_reach(m, pointer, type->store_size, align, ACCESS_WRITE);
    if (is_plain(type) && !value->open)
        memory_put(m, place, type->store_size, *value);
    else
        memory_put_value(m, type, place, value);
}

Cell memory_read(Machine *m, Cell pointer, size_t size) {
    machine_spend(m, 1);
    Place place = memory_reach(m, pointer, size, 1, ACCESS_READ);
    return place.object->is_asleep ? POISON : memory_get(m, place, size);
}

void memory_write(Machine *m, Cell pointer, size_t size, Cell integer) {
    machine_spend(m, 1);
    memory_put(m, memory_reach(m, pointer, size, 1, ACCESS_WRITE), size, integer);
}

Cell memory_read_pointer(Machine *m, Cell pointer) {
    return pointer_of_address(memory_read(m, pointer, m->pointer_bits / 8));
}

void memory_write_pointer(Machine *m, Cell pointer, Cell value) {
    memory_write(m, pointer, m->pointer_bits / 8, address_of_pointer(m, value, m->pointer_bits));
}

static void copy_origins(Machine *m, Place to, Place from, uint64_t size) {
    bool goes_backwards = to.object == from.object && to.offset > from.offset;
    for (uint64_t done = 0; done < size; done++) {
        uint64_t i = goes_backwards ? size - 1 - done : done;
        if (from.object->states[from.offset + i] == BYTE_ADDRESS)
            *origin_at(m, to.object, to.offset + i) = *origin_at(m, from.object, from.offset + i);
    }
}

void memory_copy(Machine *m, Cell to, Cell from, uint64_t size) {
    if (!size)
        return;
    Place source = memory_reach(m, from, size, 1, ACCESS_READ),
          target = memory_reach(m, to, size, 1, ACCESS_WRITE);
    machine_spend(m, size / BYTES_PER_STEP);
    if (source.object->origins)
        copy_origins(m, target, source, size);
    memmove(target.object->bytes + target.offset, source.object->bytes + source.offset, size);
    memmove(target.object->open + target.offset, source.object->open + source.offset, size);
    memmove(target.object->states + target.offset, source.object->states + source.offset, size);
    if (source.object->is_asleep)
        memset(target.object->states + target.offset, BYTE_POISON, size);
}

void memory_fill(Machine *m, Cell to, Cell byte, uint64_t size) {
    if (!size)
        return;
    Place place = memory_reach(m, to, size, 1, ACCESS_WRITE);
    machine_spend(m, size / BYTES_PER_STEP);
    memory_put(m, place, 1, (Cell){.bits = byte.bits & 0xff, .open = byte.open, .flags = byte.flags});
    uint8_t *const rows[] = {place.object->bytes, place.object->open, place.object->states};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        memset(rows[i] + place.offset, rows[i][place.offset], size);
}
