#include "server/worker/interpreter/library/heap.h"

#include "server/worker/interpreter/guards.h"
#include "server/worker/interpreter/library/library.h"

Cell heap_allocate(Machine *m, uint64_t size, uint64_t align) {
    if (align & (align - 1) || size > MOST_MEMORY)
        UNSUPPORTED(m, "an allocation of %" G_GUINT64_FORMAT " bytes, aligned to %" G_GUINT64_FORMAT, size,
                    MAX(align, 1));
    return object_pointer(
        object_new(m, OBJECT_HEAP, size, MAX(align, 2 * m->pointer_bits / 8), m->pointer_bits));
}

static Object *block_at(Machine *m, Cell pointer) {
    machine_use(m, pointer, "a free of");
    Object *object = memory_object_of(m, pointer);
    if (!object && !pointer.object)
        UNSUPPORTED(m, "a free of an address that belongs to no known object");
    if (!object || object->is_freed)
        UNDEFINED(m, "a free of memory that has been freed already");
    if (object->kind == OBJECT_GIVEN && (!object->name || !pointer.object || pointer.bits != object->base))
        UNSUPPORTED(m, "a free of memory whose origin is not known");
    if ((object->kind != OBJECT_HEAP && object->kind != OBJECT_GIVEN) || pointer.bits != object->base)
        UNDEFINED(m, "a free of something that is not the start of a block of the heap");
    return object;
}

void heap_free(Machine *m, Cell pointer) {
    if (!pointer.bits && !pointer.open)
        return;
    Object *object = block_at(m, pointer);
    guards_check_free(m, object);
    object_free(m, object);
}

static void allocate(Machine *m, const Invocation *call) {
    give(m, call,
         heap_allocate(m, number_argument(m, call, 0), call->detail ? number_argument(m, call, 1) : 0));
}

static void allocate_aligned(Machine *m, const Invocation *call) {
    give(m, call, heap_allocate(m, number_argument(m, call, 1), number_argument(m, call, 0)));
}

static void allocate_through_pointer(Machine *m, const Invocation *call) {
    memory_write_pointer(m, *call->cells,
                         heap_allocate(m, number_argument(m, call, 2), number_argument(m, call, 1)));
    give_number(m, call, 0);
}

static void allocate_zeros(Machine *m, const Invocation *call) {
    uint64_t size = 0;
    if (__builtin_mul_overflow(number_argument(m, call, 0), number_argument(m, call, 1), &size))
        size = UINT64_MAX;
    Cell block = heap_allocate(m, size, 0);
    memory_fill(m, block, cell_of(0), size);
    give(m, call, block);
}

static void reallocate(Machine *m, const Invocation *call) {
    uint64_t size = number_argument(m, call, 1);
    Cell old = *call->cells, block = heap_allocate(m, size, 0);
    if (old.bits || old.open)
        memory_copy(m, block, old, MIN(size, block_at(m, old)->size));
    heap_free(m, old);
    give(m, call, block);
}

static void release(Machine *m, const Invocation *call) {
    heap_free(m, *call->cells);
}

static void duplicate(Machine *m, const Invocation *call) {
    uint64_t length = text_length(m, *call->cells, call->detail ? number_argument(m, call, 1) : UINT64_MAX);
    Cell block = heap_allocate(m, length + 1, 0);
    memory_copy(m, block, *call->cells, length);
    memory_write(m, pointer_plus(block, length), 1, cell_of(0));
    give(m, call, block);
}

const Builtin heap_builtins[] = {{"malloc", "pi", allocate, false},
                                 {"calloc", "pii", allocate_zeros, 0},
                                 {"realloc", "ppi", reallocate, 0},
                                 {"free", "vp", release, 0},
                                 {"aligned_alloc", "pii", allocate_aligned, 0},
                                 {"memalign", "pii", allocate_aligned, 0},
                                 {"posix_memalign", "ipii", allocate_through_pointer, 0},
                                 {"strdup", "pp", duplicate, false},
                                 {"strndup", "ppi", duplicate, true},
                                 /* new and delete */
                                 {"_Znwm", "pi", allocate, false},
                                 {"_Znam", "pi", allocate, false},
                                 {"_Znwj", "pi", allocate, false},
                                 {"_Znaj", "pi", allocate, false},
                                 {"_ZnwmRKSt9nothrow_t", "pip", allocate, false},
                                 {"_ZnamRKSt9nothrow_t", "pip", allocate, false},
                                 {"_ZnwmSt11align_val_t", "pii", allocate, true},
                                 {"_ZnamSt11align_val_t", "pii", allocate, true},
                                 {"_ZdlPv", "vp", release, 0},
                                 {"_ZdaPv", "vp", release, 0},
                                 {"_ZdlPvm", "vpi", release, 0},
                                 {"_ZdaPvm", "vpi", release, 0},
                                 {"_ZdlPvj", "vpi", release, 0},
                                 {"_ZdaPvj", "vpi", release, 0},
                                 {"_ZdlPvSt11align_val_t", "vpi", release, 0},
                                 {"_ZdaPvSt11align_val_t", "vpi", release, 0},
                                 {"_ZdlPvmSt11align_val_t", "vpii", release, 0},
                                 {"_ZdaPvmSt11align_val_t", "vpii", release, 0},
                                 {NULL, NULL, NULL, 0}};
