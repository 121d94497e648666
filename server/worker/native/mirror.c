#include "server/worker/native/mirror.h"

#include "server/worker/interpreter/memory.h"
#include "server/worker/native/arena.h"

enum { ADDRESS_BYTES = sizeof(uint64_t), GAP = 64, MOST_SHOWN_BYTES = 8 };

/* NULL if the job cannot know it, as for an internal variable, the stack or a block from malloc. */
static uint8_t *counterpart(const Mirror *mirror, const Object *object) {
    if (!object || !object->name || object->is_freed)
        return NULL;
    if (object->kind == OBJECT_GIVEN || object->kind == OBJECT_HEAP)
        return g_hash_table_lookup(mirror->buffers, GUINT_TO_POINTER(object->id));
    return object->llvm && LLVMIsAGlobalValue(object->llvm)
               ? (uint8_t *)loaded_code_address(mirror->code, object->llvm)
               : NULL;
}

static bool translate(const Mirror *mirror, Cell cell, uint64_t *word) {
    const Object *object = object_with_id(mirror->machine, cell.object);
    const uint8_t *start = counterpart(mirror, object);
    *word = start ? (uintptr_t)start + (cell.bits - object->base) : cell.bits;
    return start || !cell.object;
}

static void give_up(Mirror *mirror, const char *reason) {
    if (!mirror->why_not)
        mirror->why_not = g_strdup(reason);
}

void mirror_put(Mirror *mirror, const Cell *cells, size_t count, uint64_t *words) {
    for (size_t i = 0; i < count; i++)
        if (!translate(mirror, cells[i], &words[i]))
            give_up(mirror, "it is given memory that it frees, or that has no address outside it");
}

static void fill(Mirror *mirror, uint8_t *bytes, const Object *first) {
    memcpy(bytes, first->bytes, first->size);
    for (uint64_t at = 0; first->origins && at + ADDRESS_BYTES <= first->size; at++) {
        if (first->states[at] != BYTE_ADDRESS)
            continue;
        Cell pointer = {.object = first->origins[at >> mirror->machine->origin_shift].object};
        uint64_t word;
        memcpy(&pointer.bits, bytes + at, ADDRESS_BYTES);
        mirror_put(mirror, &pointer, 1, &word);
        memcpy(bytes + at, &word, ADDRESS_BYTES);
    }
}

void mirror_start(Mirror *mirror, Machine *m, const LoadedCode *code, const Recording *recording) {
    *mirror = (Mirror){m, code, g_hash_table_new(NULL, NULL), NULL};
    image_reset(code->image);
    for (size_t slot = m->lasting_objects; slot < m->objects->len; slot++) {
        const Object *object = m->objects->pdata[slot];
        if (!object->name)
            continue;
        if (object->has_fixed_address)
            give_up(mirror, "it follows a made-up address");
        uint8_t *bytes = arena_take(ZONE_LOW, object->size + GAP, object->align);
        if (!bytes)
            give_up(mirror, "its buffers are too large");
        g_hash_table_insert(mirror->buffers, GUINT_TO_POINTER(object->id), bytes);
    }
    GHashTableIter each;
    void *id, *first;
    for (g_hash_table_iter_init(&each, recording->first_contents);
         g_hash_table_iter_next(&each, &id, &first);) {
        uint8_t *bytes = counterpart(mirror, object_with_id(m, GPOINTER_TO_UINT(id)));
        if (bytes)
            fill(mirror, bytes, first);
    }
}

void mirror_clear(Mirror *mirror) {
    g_hash_table_unref(mirror->buffers);
    g_free(mirror->why_not);
}

typedef struct {
    const Mirror *mirror;
    const Cell *cells;
    const uint64_t *words;
    Cell *seen;
    bool differs;
} ValueCheck;

static void check_scalar(void *user, const Type *scalar, size_t first_cell) {
    ValueCheck *check = user;
    unsigned flags = cells_summary(check->cells + first_cell, scalar->cells).flags;
    bool is_anything = (flags & (CELL_POISON | CELL_UNSURE)) != 0;
    for (size_t i = first_cell; i < first_cell + scalar->cells; i++) {
        const Cell cell = check->cells[i];
        uint64_t word = check->words[i] & type_cell_mask(scalar, i - first_cell), expected = cell.bits;
        bool is_known = !is_anything && (scalar->kind != TYPE_POINTER ||
                                         (!cell.open && translate(check->mirror, cell, &expected)));
        bool differs = is_known && (word ^ expected) & ~cell.open;
        check->differs |= differs;
        if (check->seen)
            check->seen[i] = cell.object && !differs ? cell : cell_of(word);
    }
}

bool mirror_allows(const Mirror *mirror, const Type *type, const Cell *cells, const uint64_t *words,
                   Cell *seen) {
    ValueCheck check = {mirror, cells, words, seen, false};
    type_each_scalar(type, 0, check_scalar, &check);
    return !check.differs;
}

/* The size of the object if there is none. */
static uint64_t first_difference(const Mirror *mirror, Object *object, const uint8_t *bytes) {
    for (uint64_t at = 0; at < object->size; at++) {
        ByteState state = object->states[at];
        if (state == BYTE_DEFINED && object->bytes[at] != bytes[at])
            return at;
        if ((state == BYTE_CHOSEN || state == BYTE_PARTLY_UNDEF) &&
            (object->bytes[at] ^ bytes[at]) & ~object->open[at])
            return at;
        if (state != BYTE_ADDRESS || object->size - at < ADDRESS_BYTES)
            continue;
        Cell pointer = memory_get(mirror->machine, (Place){object, at}, ADDRESS_BYTES);
        uint64_t word;
        if (pointer.object && translate(mirror, pointer, &word) &&
            memcmp(bytes + at, &word, ADDRESS_BYTES) != 0)
            return at;
    }
    return object->size;
}

static char *bytes_as_text(const Object *object, const uint8_t *bytes, uint64_t at) {
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s+%" G_GUINT64_FORMAT " holds", object->name, at);
    for (uint64_t i = at; i < MIN(object->size, at + MOST_SHOWN_BYTES); i++)
        g_string_append_printf(text, object->states[i] == BYTE_DEFINED || i == at ? " %02x" : " ..",
                               bytes[i]);
    return g_string_free(text, false);
}

void mirror_compare_memory(const Mirror *mirror, RivalFinding *finding) {
    const GPtrArray *objects = mirror->machine->objects;
    for (guint slot = 1; slot < objects->len; slot++) {
        Object *object = objects->pdata[slot];
        const uint8_t *bytes =
            object->bytes && !object->is_constant && !object->is_asleep ? counterpart(mirror, object) : NULL;
        uint64_t at = bytes ? first_difference(mirror, object, bytes) : object->size;
        if (at == object->size)
            continue;
        finding->message = g_strdup_printf("the machine code leaves other contents in %s", object->name);
        finding->expected =
            object->states[at] == BYTE_ADDRESS
                ? g_strdup_printf("%s+%" G_GUINT64_FORMAT " holds another address", object->name, at)
                : bytes_as_text(object, object->bytes, at);
        finding->got = bytes_as_text(object, bytes, at);
        return;
    }
}
