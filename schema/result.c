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
