#include "server/worker/interpreter/unwind.h"

#include "passes/ir.h"
#include "server/worker/interpreter/frames.h"
#include "server/worker/interpreter/memory.h"

enum { MOST_BASES = 1000 };

Exception *exception_at(Machine *m, Cell pointer) {
    for (guint i = m->exceptions->len; i--;)
        if (pointer.object && g_array_index(m->exceptions, Exception, i).pointer.object == pointer.object)
            return &g_array_index(m->exceptions, Exception, i);
    UNSUPPORTED(m, "an exception that __cxa_throw did not throw");
}

static const char *name_at(const Machine *m, Cell pointer) {
    const Object *object = object_with_id(m, pointer.object);
    return object && object->llvm ? ir_name(object->llvm) : "";
}

/* Gives a pointer without an object for a type that has no base. */
static Cell base_of(Machine *m, Cell type) {
    const char *name = name_at(m, type);
    if (g_str_has_prefix(name, "_ZTI") &&
        (strlen(name) == strlen("_ZTIi") || g_str_equal(name, "_ZTISt9exception")))
        return cell_of(0);
    const Object *object = object_with_id(m, type.object);
    const char *kind = object && !object->may_be_larger ? name_at(m, memory_read_pointer(m, type)) : "";
    if (strstr(kind, "__si_class_type_info"))
        return memory_read_pointer(m, pointer_plus(type, 2 * m->pointer_bits / 8));
    if (!strstr(kind, "17__class_type_info") && !strstr(kind, "__enum_type_info"))
        UNSUPPORTED(m, "a catch of one of the bases of the type @%s", name);
    return cell_of(0);
}

static bool catches(Machine *m, Cell clause, Cell type) {
    for (unsigned i = 0; clause.bits && type.object != clause.object; i++)
        if (i == MOST_BASES || !(type = base_of(m, type)).object)
            return false;
    return true;
}

static bool lands(Machine *m, const Edge *edge) {
    Frame *frame = thread_frame(m->thread);
    const Registers registers = thread_registers(m->thread);
    const Step *pad = frame->function->steps + edge->target;
    if (pad->kind != STEP_LANDING_PAD)
        UNSUPPORTED(m, "%s",
                    pad->kind == STEP_UNSUPPORTED ? pad->text
                                                  : "a landing pad after a phi with fast-math flags");
    Cell type = exception_at(m, m->thread->thrown)->type,
         selector = cell_of(pad->flags & STEP_HAS_FILTER ? UINT32_MAX : 0);
    for (uint32_t i = 0; i < pad->count; i++)
        if (catches(m, *operand_cells(&registers, pad->clauses[i]), type)) {
            selector = exception_selector(*operand_cells(&registers, pad->clauses[i]));
            break;
        }
    if (!selector.bits && !(pad->flags & STEP_IS_CLEANUP))
        return false;
    step_follow(edge, &registers);
    cells_copy(operand_cells(&registers, pad->result), (Cell[]){m->thread->thrown, selector}, 2);
    m->thread->thrown = cell_of(0);
    frame->step = pad + 1;
    return true;
}

void unwind(Machine *m) {
    for (;;) {
        const Frame *frame = thread_frame(m->thread);
        const Call *call = frame->step->kind == STEP_CALL ? frame->step->call : NULL;
        if (call && call->effects & EXT_NO_UNWIND)
            UNDEFINED(m, "an exception leaves a call that is marked nounwind");
        if (call && call->unwind && lands(m, call->unwind))
            return;
        if (frame->is_called_back)
            UNSUPPORTED(m, "an exception that nothing in the module catches");
        if (frame->effects & EXT_NO_UNWIND)
            UNDEFINED(m, "an exception leaves @%s, which is marked nounwind", frame->function->name);
        frames_pop(m);
    }
}
