#include "server/worker/interpreter/guards.h"

/* A deep recursion must not make every access slow. Its outer guards are mostly the same as the inner ones.
 */
enum { MOST_CHECKED = 16 };

typedef struct {
    uint64_t start, end; /* empty while `end` is 0 */
} Span;

/* What one party has done: all of it, roughly, and the last access exactly. */
typedef struct {
    Span touched, written, last, last_written;
} Use;

typedef struct {
    uint32_t frame, tag; /* a guard of effects has no tag */
    unsigned effects;
    uint32_t object;
    bool is_noalias;
    Use uses[2]; /* by other pointers, and by those that are based on the parameter */
} Guard;

GArray *guards_new(void) {
    return g_array_new(false, false, sizeof(Guard));
}

void guards_watch_effects(Machine *m) {
    const Frame *frame = thread_frame(m->thread);
    unsigned effects = frame->effects & (EXT_READS_NOTHING | EXT_WRITES_NOTHING |
                                         (frame->function->is_variadic ? 0 : EXT_ONLY_ARGUMENTS));
    if (frame->effects & EXT_IS_TAIL_CALL && frame[-1].first_alloca < frame->first_alloca &&
        m->threads->len == 1)
        effects |= EXT_IS_TAIL_CALL;
    if (effects)
        g_array_append_vals(m->thread->guards,
                            &(Guard){.frame = m->thread->frames->len - 1, .effects = effects}, 1);
}

void guards_watch_parameter(Machine *m, Cell *pointer, const ExtPromises *promises) {
    unsigned effects = (promises->readnone ? EXT_READS_NOTHING : 0) |
                       (promises->readnone || promises->readonly ? EXT_WRITES_NOTHING : 0);
    if (!pointer->object || pointer->tag == TAG_UNKNOWN || (!effects && !promises->noalias))
        return;
    if (m->tag_parents->len == TAG_UNKNOWN) {
        machine_doubt(m, "more noalias and readonly arguments than can be followed");
        pointer->tag = TAG_UNKNOWN;
        return;
    }
    uint32_t parent = pointer->tag;
    pointer->tag = m->tag_parents->len;
    g_array_append_val(m->tag_parents, parent);
    const Guard guard = {.frame = m->thread->frames->len - 1,
                         .tag = pointer->tag,
                         .effects = effects,
                         .object = pointer->object,
                         .is_noalias = promises->noalias};
    g_array_append_val(m->thread->guards, guard);
}

static const Frame *frame_of(const Machine *m, const Guard *guard) {
    return &g_array_index(m->thread->frames, Frame, guard->frame);
}

static bool is_argument(const Machine *m, const Frame *frame, const Object *object) {
    const Cell *cells = m->thread->cells + frame->first_cell;
    for (uint32_t i = 0; i < frame->function->parameter_cells; i++)
        if (cells[i].object ? cells[i].object == object->id : cells[i].open || object->has_fixed_address)
            return true;
    return false;
}

static void check_effects(Machine *m, const Guard *guard, const Object *object, bool writes) {
    const Frame *frame = frame_of(m, guard);
    if (object->serial > frame->objects_before || object->is_constant)
        return;
    if (guard->effects & (writes ? EXT_WRITES_NOTHING : EXT_READS_NOTHING))
        UNDEFINED(m, "a %s memory within @%s, whose attributes promise none", writes ? "write to" : "read of",
                  frame->function->name);
    if (guard->effects & EXT_IS_TAIL_CALL && object->kind == OBJECT_STACK && object->llvm &&
        object->serial > frame[-1].objects_before && m->threads->len == 1)
        UNDEFINED(m, "@%s is called with a tail marker, and reaches an alloca of its caller",
                  frame->function->name);
    if (guard->effects & EXT_ONLY_ARGUMENTS && !is_argument(m, frame, object))
        UNDEFINED(m,
                  "an access within @%s to other memory than that of its arguments, against its attributes",
                  frame->function->name);
}

static bool overlap(Span a, Span b) {
    return a.start < b.end && b.start < a.end;
}

static void widen(Span *span, Span more) {
    *span = span->end ? (Span){MIN(span->start, more.start), MAX(span->end, more.end)} : more;
}

static void check_noalias(Machine *m, Guard *guard, bool is_based, Span span, bool writes) {
    Use *own = &guard->uses[is_based];
    const Use *other = &guard->uses[!is_based];
    if (overlap(span, other->last_written) || (writes && overlap(span, other->last)))
        UNDEFINED(m,
                  "memory that changes within @%s is reached both through a noalias parameter and through "
                  "another pointer",
                  frame_of(m, guard)->function->name);
    if (overlap(span, writes ? other->touched : other->written))
        machine_doubt(m, "a noalias promise that may be broken");
    widen(&own->touched, own->last = span);
    if (writes)
        widen(&own->written, own->last_written = span);
}

static void check_parameter(Machine *m, Guard *guard, Cell pointer, uint64_t size, bool writes) {
    uint32_t tag = pointer.tag;
    if (tag == TAG_UNKNOWN)
        return;
    while (tag > guard->tag)
        tag = g_array_index(m->tag_parents, uint32_t, tag);
    if (tag == guard->tag && guard->effects & (writes ? EXT_WRITES_NOTHING : EXT_READS_NOTHING))
        UNDEFINED(m, "a %s through a parameter of @%s that is marked %s", writes ? "write" : "read",
                  frame_of(m, guard)->function->name,
                  guard->effects & EXT_READS_NOTHING ? "readnone" : "readonly");
    if (guard->is_noalias)
        check_noalias(m, guard, tag == guard->tag, (Span){pointer.bits, pointer.bits + size}, writes);
}

void guards_check_access(Machine *m, const Object *object, Cell pointer, uint64_t size, bool writes) {
    const GArray *guards = m->thread->guards;
    for (guint i = guards->len - MIN(guards->len, MOST_CHECKED); i < guards->len; i++) {
        Guard *guard = &g_array_index(guards, Guard, i);
        if (!guard->tag)
            check_effects(m, guard, object, writes);
        else if (guard->object == object->id)
            check_parameter(m, guard, pointer, size, writes);
    }
}

void guards_check_free(Machine *m, const Object *object) {
    for (guint i = 0; i < m->thread->frames->len; i++) {
        const Frame *frame = &g_array_index(m->thread->frames, Frame, i);
        if (frame->effects & EXT_NO_FREE && object->serial <= frame->objects_before)
            UNDEFINED(m, "memory is freed within @%s, which is marked nofree", frame->function->name);
    }
}

void guards_check_outside_effect(Machine *m) {
    for (guint i = 0; i < m->thread->guards->len; i++) {
        const Guard *guard = &g_array_index(m->thread->guards, Guard, i);
        if (!guard->tag && guard->effects & EXT_WRITES_NOTHING)
            machine_doubt(m, "an effect of a function that is marked as having none");
    }
}
