#include "server/http/json_body.h"

#include "schema/file_set.h"
#include "server/common/bounded_json.h"
#include "support/text.h"

/* A file makes eight, and the rest of the largest real request a few thousand. */
enum { MOST_ALLOCATIONS = 8 * MOST_FILES + 20000 };

json_t *json_body_parse(const Blob *body, Problem **problem) {
    size_t skipped = text_mark_size(blob_bytes(body), blob_size(body));
    JsonFault fault;
    g_autoptr(json_t) json = bounded_json_parse(blob_bytes(body) + skipped, blob_size(body) - skipped,
                                                JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES,
                                                MOST_ALLOCATIONS, &fault);
    if (fault.is_too_big)
        *problem = problem_new(400, "invalid_json", "the JSON holds far more values than any request has");
    else if (!json)
        *problem = problem_new(400, "invalid_json", "the body is not valid JSON: line %d, column %d: %s",
                               fault.syntax.line, fault.syntax.column, fault.syntax.text);
    else if (!json_is_object(json))
        *problem = problem_new(400, "invalid_json", "the request must be a JSON object");
    else
        return g_steal_pointer(&json);
    return NULL;
}
