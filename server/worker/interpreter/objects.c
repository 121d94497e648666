#include "server/worker/interpreter/objects.h"

#include "passes/ir.h"

/* A freed object keeps its slot for a while, so that a fault can name it. */
enum { QUARANTINE = 4096, GAP = 16, FIRST_ADDRESS = 0x10000, FIRST_SHORT_ADDRESS = 0x100 };

void objects_start(Machine *m) {
    m->objects = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(m->objects, g_new0(Object, 1));
    m->next_address = m->pointer_bits > 16 ? FIRST_ADDRESS : FIRST_SHORT_ADDRESS;
    m->origin_shift = m->pointer_bits > 16 ? 2 : 0;
}

void objects_make_lasting(Machine *m) {
    m->lasting_objects = m->objects->len;
    m->first_free_address = m->next_address;
}

void object_forget(Machine *m, Object *object) {
    m->run.memory_used -= object->bytes ? object->size : 0;
    g_clear_pointer(&object->bytes, g_free);
    g_clear_pointer(&object->origins, g_free);
}

void objects_reset(Machine *m) {
    for (guint i = 1; i < m->objects->len; i++) {
        Object *object = m->objects->pdata[i];
        object_forget(m, object);
        if (i >= m->lasting_objects)
            g_free(object->name);
    }
    g_ptr_array_set_size(m->objects, (gint)m->lasting_objects);
    g_queue_clear(&m->free_slots);
    m->next_address = m->first_free_address;
}

void objects_end(Machine *m) {
    m->lasting_objects = 1;
    objects_reset(m);
    g_ptr_array_unref(m->objects);
}

static Object *take_slot(Machine *m) {
    if (m->free_slots.length > QUARANTINE) {
        Object *object = g_queue_pop_head(&m->free_slots);
        g_free(object->name);
        object->id += 1U << OBJECT_SLOT_BITS;
        return object;
    }
    if (m->objects->len >> OBJECT_SLOT_BITS)
        UNSUPPORTED(m, "more than %d objects at once", 1 << OBJECT_SLOT_BITS);
    Object *object = g_new(Object, 1);
    object->id = m->objects->len;
    g_ptr_array_add(m->objects, object);
    return object;
}

Object *object_new(Machine *m, ObjectKind kind, uint64_t size, uint64_t align, unsigned pointer_bits) {
    uint64_t room = low_bits(MIN(pointer_bits, 47));
    align = MAX(align, 1);
    uint64_t base = ((m->next_address + align - 1) & -align) | align;
    if (base > room || size > room - base)
        UNSUPPORTED(m, "an object of %" G_GUINT64_FORMAT " bytes, for which no addresses are left", size);
    Object *object = take_slot(m);
    *object = (Object){.id = object->id,
                       .kind = kind,
                       .base = base,
                       .size = size,
                       .align = align,
                       .serial = m->lasting_objects ? ++m->run.objects_made : 0};
    m->next_address = base + size + (pointer_bits > 16 ? GAP : 1);
    return object;
}

void object_free(Machine *m, Object *object) {
    object_forget(m, object);
    object->is_freed = true;
    g_queue_push_tail(&m->free_slots, object);
}

void object_touch(Machine *m, Object *object) {
    if (object->bytes)
        return;
    machine_take_memory(m, object->size);
    machine_spend(m, object->size / 256);
    /* The state after the last tells that no address goes on there. */
    object->bytes = g_malloc0(3 * object->size + 1);
    object->open = object->bytes + object->size;
    object->states = object->open + object->size;
    memset(object->states, BYTE_UNINITIALISED, object->size);
    if (object->fill)
        object->fill(m, object);
}

Object *object_at(const Machine *m, uint64_t address) {
    static guint last;
    for (guint i = 0; i < m->objects->len; i++) {
        guint slot = (last + i) % m->objects->len;
        Object *object = m->objects->pdata[slot];
        if (slot && !object->is_freed && address - object->base <= object->size) {
            last = slot;
            return object;
        }
    }
    return NULL;
}

char *object_describe(const Object *object) {
    const char *name = object->llvm ? ir_name(object->llvm) : "";
    if (object->kind == OBJECT_GIVEN)
        return g_strdup(object->name ? object->name : "memory of the library");
    if (object->kind == OBJECT_HEAP)
        return g_strdup("a block of the heap");
    if (object->kind == OBJECT_STACK)
        return *name ? g_strconcat("%", name, NULL) : g_strdup("an alloca");
    return *name ? g_strconcat("@", name, NULL) : g_strdup("an unnamed global");
}

Cell address_of_pointer(const Machine *m, Cell pointer, unsigned bits) {
    if (!pointer.object)
        return pointer;
    const Object *object = object_with_id(m, pointer.object);
    if (pointer.open)
        return cell_blurred(pointer.bits, low_bits(bits), pointer.flags);
    pointer.open = low_bits(bits) & -(object ? object->align : 1);
    return pointer;
}
