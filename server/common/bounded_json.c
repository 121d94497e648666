#include "server/common/bounded_json.h"

static _Thread_local size_t allocations;

typedef struct {
    const char *next, *end;
    size_t most_allocations;
} Reader;

static void *count_and_allocate(size_t size) {
    allocations++;
    return malloc(size);
}

/* jansson wants this before its first use, and before any thread starts. */
__attribute__((constructor)) static void count_allocations(void) {
    json_set_alloc_funcs(count_and_allocate, free);
}

/* Ends the input rather than failing an allocation, which jansson's lexer does not always check. */
static size_t read_some(void *buffer, size_t room, void *data) {
    Reader *reader = data;
    size_t left = allocations > reader->most_allocations ? 0 : (size_t)(reader->end - reader->next);
    size_t size = MIN(room, left);
    memcpy(buffer, reader->next, size);
    reader->next += size;
    return size;
}

json_t *bounded_json_parse(const char *text, size_t size, size_t flags, size_t most_allocations,
                           JsonFault *fault) {
    allocations = 0;
    g_autoptr(json_t) json =
        json_load_callback(read_some, &(Reader){text, text + size, most_allocations}, flags, &fault->syntax);
    fault->is_too_big = allocations > most_allocations;
    return fault->is_too_big ? NULL : g_steal_pointer(&json);
}

bool bounded_json_is_shallow(json_t *json, int levels) {
    if (!json_is_array(json) && !json_is_object(json))
        return true;
    bool is_shallow = levels > 0;
    for (size_t i = 0; is_shallow && i < json_array_size(json); i++)
        is_shallow = bounded_json_is_shallow(json_array_get(json, i), levels - 1);
    for (void *member = json_object_iter(json); is_shallow && member;
         member = json_object_iter_next(json, member))
        is_shallow = bounded_json_is_shallow(json_object_iter_value(member), levels - 1);
    return is_shallow;
}
