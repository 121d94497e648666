#include "schema/result.h"

const char *const status_names[] = {"ok", "error", "crash", "timeout", "memory", NULL};

Result *result_new(Status status, Emit kind) {
    Result *result = g_atomic_rc_box_new0(Result);
    *result = (Result){.status = status, .kind = kind, .details = json_object()};
    return result;
}

Result *result_ref(Result *result) {
    return g_atomic_rc_box_acquire(result);
}

static void clear_result(void *box) {
    Result *result = box;
    blob_unref(result->output);
    file_set_clear(&result->artifacts);
    blob_unref(result->trace);
    json_decref(result->details);
}

void result_unref(Result *result) {
    if (result)
        g_atomic_rc_box_release_full(result, clear_result);
}

bool status_from_name(const char *name, Status *status) {
    for (Status candidate = 0; name && candidate < STATUS_COUNT; candidate++)
        if (strcmp(name, status_names[candidate]) == 0) {
            *status = candidate;
            return true;
        }
    return false;
}

bool status_is_failure(Status status) {
    return status != STATUS_OK && status != STATUS_ERROR;
}

static bool agree_on(const json_t *a, const json_t *b, const char *member) {
    return g_strcmp0(json_get_text(a, member), json_get_text(b, member)) == 0;
}

bool crash_is_same(const json_t *a, const json_t *b) {
    const char *kind = json_get_text(a, "kind");
    if (!kind || !agree_on(a, b, "kind"))
        return false;
    bool met_a_limit = g_str_equal(kind, "timeout") || g_str_equal(kind, "memory");
    return agree_on(a, b, met_a_limit ? "stage" : "signature");
}
