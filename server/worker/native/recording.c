#include "server/worker/native/recording.h"

#include "server/worker/interpreter/objects.h"
#include "server/worker/native/thunks.h"

enum { MOST_CALLS = 20000 };

static Cell *copy_of(const Cell *cells, size_t count) {
    return g_memdup2(cells, count * sizeof *cells);
}

static void clear_call(void *call) {
    g_free(((OutsideCall *)call)->arguments);
    g_free(((OutsideCall *)call)->answer);
}

static void free_contents(void *data) {
    Object *copy = data;
    g_free(copy->bytes);
    g_free(copy->states);
    g_free(copy->origins);
    g_free(copy);
}

static void on_fill(Machine *m, Object *object, void *user) {
    Recording *recording = user;
    if (g_hash_table_contains(recording->first_contents, GUINT_TO_POINTER(object->id)))
        return;
    size_t origins = object->origins ? (object->size >> m->origin_shift) + 1 : 0;
    Object *copy = g_new(Object, 1);
    *copy = (Object){.size = object->size,
                     .bytes = g_memdup2(object->bytes, object->size),
                     .states = g_memdup2(object->states, object->size),
                     .origins = g_memdup2(object->origins, origins * sizeof(Origin))};
    g_hash_table_insert(recording->first_contents, GUINT_TO_POINTER(object->id), copy);
}

static void on_start(Machine *m, const Function *function, const Cell *arguments, void *user) {
    Recording *recording = user;
    recording->function = function;
    recording->arguments = copy_of(arguments, function->parameter_cells);
    for (size_t slot = m->lasting_objects; slot < m->objects->len; slot++) {
        Object *object = m->objects->pdata[slot];
        if (object->kind == OBJECT_GIVEN && object->name && object->bytes)
            on_fill(m, object, recording);
    }
}

static void on_call(G_GNUC_UNUSED Machine *m, const Invocation *call, void *user) {
    Recording *recording = user;
    const Function *callee = call->callee;
    if (recording->why_not)
        return;
    if (recording->calls->len == MOST_CALLS)
        recording->why_not = g_strdup_printf("more than %d calls of undefined functions", MOST_CALLS);
    else if (!thunks_call_agrees(call->step->source, callee->llvm))
        recording->why_not = g_strdup_printf(
            "a call of @%s that passes its values in another way than declared", callee->name);
    unsigned effects = call->step->call->effects | callee->effects;
    const OutsideCall record = {callee, copy_of(call->cells, callee->parameter_cells),
                                copy_of(call->result, callee->result_type->cells),
                                callee->has_library_name ||
                                    effects & (EXT_READS_NOTHING | EXT_WRITES_NOTHING | EXT_MAY_VANISH)};
    for (uint32_t i = 0; i < callee->parameter_count; i++) {
        const ExtPromises *promises = callee->parameters[i].promises;
        if (promises && promises->byval)
            record.arguments[callee->parameters[i].first_cell] = cell_unsure(0); /* the callee gets a copy */
    }
    g_array_append_val(recording->calls, record);
}

Rival recording_start(Recording *recording) {
    *recording = (Recording){.calls = g_array_new(false, false, sizeof(OutsideCall)),
                             .first_contents = g_hash_table_new_full(NULL, NULL, NULL, free_contents)};
    g_array_set_clear_func(recording->calls, clear_call);
    return (Rival){.on_start = on_start, .on_fill = on_fill, .on_call = on_call, .user = recording};
}

void recording_forget(Recording *recording) {
    recording->function = NULL;
    g_clear_pointer(&recording->arguments, g_free);
    g_clear_pointer(&recording->why_not, g_free);
    g_array_set_size(recording->calls, 0);
    g_hash_table_remove_all(recording->first_contents);
}

void recording_end(Recording *recording) {
    recording_forget(recording);
    g_array_unref(recording->calls);
    g_hash_table_unref(recording->first_contents);
}
