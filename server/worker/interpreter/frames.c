#include "server/worker/interpreter/frames.h"

#include "server/worker/interpreter/decode.h"
#include "server/worker/interpreter/guards.h"
#include "server/worker/interpreter/memory.h"
#include "server/worker/interpreter/promises.h"
#include "server/worker/interpreter/variadic.h"

Thread *thread_new(Machine *m) {
    if (m->threads->len > MOST_THREADS)
        UNSUPPORTED(m, "more than %d threads", MOST_THREADS);
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){.number = m->threads->len,
                       .frames = g_array_new(false, false, sizeof(Frame)),
                       .allocas = g_array_new(false, false, sizeof(uint32_t)),
                       .guards = guards_new(),
                       .value = g_array_new(false, true, sizeof(Cell))};
    g_ptr_array_add(m->threads, thread);
    return thread;
}

void thread_free(void *pointer) {
    Thread *thread = pointer;
    g_array_unref(thread->frames);
    g_array_unref(thread->allocas);
    g_array_unref(thread->guards);
    g_array_unref(thread->value);
    g_clear_pointer(&thread->variables, g_hash_table_unref);
    g_free(thread->cells);
    g_free(thread);
}

void threads_wake(Machine *m) {
    for (guint i = 0; i < m->threads->len; i++)
        ((Thread *)m->threads->pdata[i])->waits_for = NULL;
}

Cell *frames_make_room(Machine *m, uint64_t cells) {
    Thread *thread = m->thread;
    if (G_UNLIKELY(thread->cells_used + cells >= thread->cell_capacity)) {
        uint64_t capacity = thread->cells_used + thread->cells_used / 2 + cells + 1;
        machine_take_memory(m, (capacity - thread->cell_capacity) * sizeof(Cell));
        thread->cells = g_renew(Cell, thread->cells, capacity);
        thread->cell_capacity = capacity;
    }
    return thread->cells + thread->cells_used;
}

static Object *own(Machine *m, Object *object) {
    g_array_append_val(m->thread->allocas, object->id);
    return object;
}

Object *frames_allocate(Machine *m, uint64_t size, uint64_t align, unsigned pointer_bits) {
    return own(m, object_new(m, OBJECT_STACK, size, align, pointer_bits));
}

void frames_release(Machine *m, size_t left) {
    GArray *allocas = m->thread->allocas;
    while (allocas->len > left)
        object_free(m, object_with_id(m, g_array_index(allocas, uint32_t, --allocas->len)));
}

/* The copies are the callee's own memory, but the caller makes them: the callee's promises do not cover that.
 */
static void copy_arguments(Machine *m, const Function *function, const Call *call, Cell *cells) {
    for (uint32_t i = 0; i < function->parameter_count; i++) {
        const Argument *parameter = &function->parameters[i];
        const ExtPromises *promises = parameter->promises,
                          *at_call = call ? call->arguments[i].promises : NULL;
        if (at_call && at_call->byval && !(promises && promises->byval))
            UNSUPPORTED(m, "a call that passes byval what @%s does not take so", function->name);
        if (!promises || !promises->byval)
            continue;
        const Type *type = machine_object_type(m, promises->byval);
        Object *copy = frames_allocate(m, type->size,
                                       MAX(promises->align, LLVMABIAlignmentOfType(m->layout, type->llvm)),
                                       parameter->type->bits);
        memory_copy(m, object_pointer(copy), cells[parameter->first_cell], type->size);
        cells[parameter->first_cell] = object_pointer(copy);
    }
}

static void apply_parameter_promises(Machine *m, const Function *function, Cell *cells) {
    for (const Argument *parameter = function->parameters;
         parameter < function->parameters + function->parameter_count; parameter++) {
        if (!parameter->promises)
            continue;
        promises_apply(m, parameter->promises, parameter->type, cells + parameter->first_cell, "an argument");
        if (parameter->type->kind == TYPE_POINTER && !parameter->promises->byval)
            guards_watch_parameter(m, cells + parameter->first_cell, parameter->promises);
    }
}

void frames_push(Machine *m, Function *function, const Call *call) {
    Thread *thread = m->thread;
    if (!function->steps)
        decode(m, function);
    if (thread->frames->len == MOST_CALL_DEPTH)
        UNSUPPORTED(m, "calls that are more than %d deep", MOST_CALL_DEPTH);
    if (function->effects & EXT_NO_RECURSE && function->activations && m->threads->len == 1)
        UNDEFINED(m, "@%s is marked norecurse, and is called within itself", function->name);
    /* What is available externally is a copy of the library's own, as glibc's headers have of atoi. */
    if (function->has_library_name && LLVMGetLinkage(function->llvm) != LLVMAvailableExternallyLinkage)
        machine_doubt(m, "a function that the module defines under a name from the library");
    Cell *cells = frames_make_room(m, function->frame_cells);
    Frame frame = {.function = function,
                   .step = function->steps,
                   .first_cell = thread->cells_used,
                   .first_alloca = thread->allocas->len,
                   .first_guard = thread->guards->len,
                   .effects = function->effects | (call ? call->effects : 0),
                   .objects_before = m->run.objects_made,
                   .is_called_back = !call};
    if (function->is_variadic)
        frame.variadic_area = object_pointer(own(m, variadic_store(m, call ? call : &(Call){0}, cells)));
    copy_arguments(m, function, call, cells);
    g_array_append_val(thread->frames, frame);
    thread->cells_used += function->frame_cells;
    function->activations++;
    guards_watch_effects(m);
    apply_parameter_promises(m, function, cells);
}

void frames_pop(Machine *m) {
    Thread *thread = m->thread;
    const Frame *frame = thread_frame(thread);
    frame->function->activations--;
    frames_release(m, frame->first_alloca);
    thread->cells_used = frame->first_cell;
    thread->guards->len = (guint)frame->first_guard;
    if (!--thread->frames->len)
        threads_wake(m);
}

Function *function_at(Machine *m, Cell pointer) {
    machine_use(m, pointer, "a call of");
    const Object *object = pointer.object || pointer.open ? memory_object_of(m, pointer) : NULL;
    if (object && object->kind == OBJECT_CODE && LLVMIsAFunction(object->llvm) &&
        pointer.bits == object->base)
        return machine_function(m, object->llvm);
    if (!pointer.bits && !m->has_valid_null)
        UNDEFINED(m, "a call of a null pointer");
    if (object && (object->kind == OBJECT_STACK || object->kind == OBJECT_HEAP))
        UNDEFINED(m, "a call of something that is no function");
    UNSUPPORTED(m, "a call of an address that is no known function");
}
