#include "server/worker/check/visible_memory.h"

#include "server/worker/check/inputs.h"
#include "server/worker/check/refinement.h"
#include "server/worker/interpreter/constants.h"
#include "server/worker/interpreter/memory.h"
#include "server/worker/interpreter/notation.h"

enum { SHOWN_BYTES = 4 };

typedef struct {
    Place source, target;
} Pair;

typedef struct {
    Trial *trial;
    GArray *pairs;
    GHashTable *reached; /* the source's objects among them */
} Walk;

static void add_pair(Walk *walk, Place source, Place target) {
    if (!source.object->is_freed && g_hash_table_add(walk->reached, source.object))
        g_array_append_vals(walk->pairs, &(Pair){source, target}, 1);
}

/* Passes may rearrange other objects, such as the module's own variables. */
static void follow(Walk *walk, Cell source, Cell target) {
    Object *first = object_with_id(walk->trial->source, source.object),
           *second = object_with_id(walk->trial->target, target.object);
    if (first && second && !(source.flags | target.flags) && source.open == target.open &&
        source.bits - first->base < first->size && target.bits - second->base < second->size &&
        (first->kind == OBJECT_HEAP || (first->is_constant && !first->name)))
        add_pair(walk, (Place){first, source.bits - first->base},
                 (Place){second, target.bits - second->base});
}

static bool is_visible(const Machine *m, const Object *object) {
    if (!object->name || object->is_constant)
        return false;
    return object->kind == OBJECT_GIVEN ||
           (object->kind == OBJECT_GLOBAL && !global_is_shared(m, object->llvm) &&
            !g_str_has_prefix(object->name, "@llvm.") &&
            LLVMGetLinkage(object->llvm) != LLVMAvailableExternallyLinkage);
}

static Object *counterpart(Machine *m, const Object *object) {
    if (object->has_fixed_address)
        return inputs_page_at(m, object->base);
    if (object->kind == OBJECT_GLOBAL)
        return g_hash_table_lookup(m->globals, LLVMGetNamedGlobal(m->module, object->name + 1));
    for (size_t i = m->lasting_objects; i < m->objects->len; i++) {
        Object *other = m->objects->pdata[i];
        if (other->kind == OBJECT_GIVEN && !g_strcmp0(other->name, object->name))
            return other;
    }
    return NULL;
}

static void add_touched(Walk *walk, const Machine *m, Machine *other) {
    bool is_source = m == walk->trial->source;
    for (guint i = 1; i < m->objects->len; i++) {
        Object *object = m->objects->pdata[i];
        bool is_changed = object->bytes || (object->is_freed && !is_source);
        Object *twin = is_changed && is_visible(m, object) ? counterpart(other, object) : NULL;
        if (twin && is_visible(other, twin) && twin->fill == object->fill)
            add_pair(walk, (Place){is_source ? object : twin, 0}, (Place){is_source ? twin : object, 0});
    }
}

static size_t address_width(Place place) {
    size_t width = 1;
    while (place.object->states[place.offset] == BYTE_ADDRESS && width < sizeof(uint64_t) &&
           place.object->states[place.offset + width] == BYTE_ADDRESS_REST)
        width++;
    return width;
}

static char *show(Machine *m, Place place, size_t size) {
    Cell cell = memory_get(m, place, size);
    LLVMContextRef context = LLVMGetModuleContext(m->module);
    GString *text = g_string_new(NULL);
    if (cell.object)
        notation_append_pointer(m, text, cell);
    else
        notation_append(m,
                        g_string_append(text, size == 1             ? "i8 "
                                              : size == SHOWN_BYTES ? "i32 "
                                                                    : ""),
                        machine_type(m, LLVMIntTypeInContext(context, 8 * (unsigned)size)), &cell);
    return g_string_free(text, false);
}

static bool is_defined(Place place, size_t size) {
    return !memcmp(place.object->states + place.offset, (uint8_t[SHOWN_BYTES]){BYTE_DEFINED}, size);
}

/* A byte is shown with its neighbours, as the integer that they are most likely to be. */
static void note_difference(Trial *trial, Pair at, size_t width, uint64_t done, uint64_t size) {
    uint64_t back = done % SHOWN_BYTES;
    Pair word = {{at.source.object, at.source.offset - back}, {at.target.object, at.target.offset - back}};
    if (width == 1 && done - back + SHOWN_BYTES <= size && is_defined(word.source, SHOWN_BYTES) &&
        is_defined(word.target, SHOWN_BYTES)) {
        at = word;
        width = SHOWN_BYTES;
    }
    g_autofree char *name = object_describe(at.source.object);
    trial_note_difference(trial,
                          g_strdup_printf("%s differs at offset %" G_GUINT64_FORMAT, name, at.source.offset),
                          show(trial->source, at.source, width), show(trial->target, at.target, width));
}

static bool are_plainly_equal(Place a, Place b, uint64_t size) {
    return !a.object->origins && !b.object->origins &&
           !memcmp(a.object->bytes + a.offset, b.object->bytes + b.offset, size) &&
           !memcmp(a.object->states + a.offset, b.object->states + b.offset, size);
}

static uint64_t room_at(Place place) {
    return place.object->size - place.offset;
}

static void compare_pair(Walk *walk, Pair pair) {
    Trial *trial = walk->trial;
    uint64_t size = MIN(room_at(pair.source), room_at(pair.target));
    if (pair.source.object->kind == OBJECT_HEAP && pair.target.object->kind == OBJECT_HEAP &&
        !pair.source.object->may_be_larger && !pair.target.object->may_be_larger &&
        size < room_at(pair.source))
        trial_note_difference(trial, g_strdup("a block of the heap that the caller can reach ends sooner"),
                              g_strdup_printf("%" G_GUINT64_FORMAT " bytes", room_at(pair.source)),
                              g_strdup_printf("%" G_GUINT64_FORMAT " bytes", size));
    if (are_plainly_equal(pair.source, pair.target, size))
        return;
    for (uint64_t done = 0, width; done < size && !trial->finding.message; done += width) {
        Pair at = {{pair.source.object, pair.source.offset + done},
                   {pair.target.object, pair.target.offset + done}};
        width = MIN(MAX(address_width(at.source), address_width(at.target)), size - done);
        Cell source = memory_get(trial->source, at.source, width),
             target = memory_get(trial->target, at.target, width);
        /* Padding is chosen, and may become anything. */
        if (width == 1 && source.open == UINT8_MAX && !source.flags &&
            target.flags & (CELL_POISON | CELL_UNDEF))
            continue;
        if (cell_refines(trial, source, target))
            follow(walk, pointer_of_address(source), pointer_of_address(target));
        else
            note_difference(trial, at, width, done, size);
    }
}

static void touch(Machine *m, void *object) {
    object_touch(m, object);
}

static void find_pairs(G_GNUC_UNUSED Machine *m, void *user) {
    Walk *walk = user;
    add_touched(walk, walk->trial->source, walk->trial->target);
}

static void find_other_pairs(G_GNUC_UNUSED Machine *m, void *user) {
    Walk *walk = user;
    add_touched(walk, walk->trial->target, walk->trial->source);
}

void visible_memory_compare(Trial *trial, const Cell *source_result, const Cell *target_result) {
    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(Pair));
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    Walk walk = {trial, pairs, reached};
    trial->source->most_steps = trial->target->most_steps = UINT64_MAX;
    bool is_whole = machine_attempt(trial->target, find_pairs, &walk) &&
                    machine_attempt(trial->source, find_other_pairs, &walk);
    for (size_t i = 0; source_result && target_result && i < trial->function->result_type->cells; i++)
        follow(&walk, source_result[i], target_result[i]);
    for (guint i = 0; is_whole && i < pairs->len && !trial->finding.message; i++) {
        Pair pair = g_array_index(pairs, Pair, i);
        if (pair.target.object->is_freed)
            trial_note_difference(trial, g_strdup("memory that the caller can reach has been freed"),
                                  object_describe(pair.source.object), g_strdup("freed memory"));
        else if ((is_whole = machine_attempt(trial->source, touch, pair.source.object) &&
                             machine_attempt(trial->target, touch, pair.target.object)))
            compare_pair(&walk, pair);
    }
    trial->finding.is_uncertain |= !is_whole;
}
