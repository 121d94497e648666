#include "server/http/json_body.h"

/* Strings take about their own size, but "[{},{},...]" takes seventy times its size. So the number of
 * allocations is what needs a limit; the largest real request makes a few thousand. */
enum { MOST_ALLOCATIONS = 50000 };

#define BOM "\xef\xbb\xbf"

static _Thread_local size_t allocations;

typedef struct {
    const char *next, *end;
} Reader;

static void *count_and_allocate(size_t size) {
    allocations++;
    return malloc(size);
}

void json_body_init(void) {
    json_set_alloc_funcs(count_and_allocate, free);
}

/* Ends the input rather than failing an allocation, which jansson's lexer does not always check. */
static size_t read_some(void *buffer, size_t room, void *data) {
    Reader *reader = data;
    size_t size = allocations > MOST_ALLOCATIONS ? 0 : MIN(room, (size_t)(reader->end - reader->next));
    memcpy(buffer, reader->next, size);
    reader->next += size;
    return size;
}

json_t *json_body_parse(const Blob *body, Problem **problem) {
    Reader reader = {blob_bytes(body), blob_bytes(body) + blob_size(body)};
    if (blob_size(body) >= strlen(BOM) && memcmp(reader.next, BOM, strlen(BOM)) == 0)
        reader.next += strlen(BOM);
    json_error_t error;
    allocations = 0;
    g_autoptr(json_t) json = json_load_callback(
        read_some, &reader, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
    if (allocations > MOST_ALLOCATIONS)
        *problem = problem_new(400, "invalid_json", "the JSON holds far more values than any request has");
    else if (!json)
        *problem = problem_new(400, "invalid_json", "the body is not valid JSON: line %d, column %d: %s",
                               error.line, error.column, error.text);
    else if (!json_is_object(json))
        *problem = problem_new(400, "invalid_json", "the request must be a JSON object");
    else
        return g_steal_pointer(&json);
    return NULL;
}
