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

bool result_failed_in_interpreter(const Result *result) {
    return status_is_failure(result->status) && result_crash(result).stage == STAGE_RUN;
}

Crash result_crash(const Result *result) {
    return crash_from_json(result ? json_object_get(result->details, "crash") : NULL);
}

void result_set_crash(Result *result, const Crash *crash) {
    json_object_set_new(result->details, "crash", crash_to_json(crash));
}

static json_t *diagnostics_of(const Result *result) {
    return json_object_get(result->details, "diagnostics");
}

size_t result_diagnostic_count(const Result *result) {
    return json_array_size(diagnostics_of(result));
}

Diagnostic result_diagnostic(const Result *result, size_t index) {
    return diagnostic_from_json(json_array_get(diagnostics_of(result), index));
}

static size_t first_error_index(const Result *result) {
    size_t index = 0;
    while (index < result_diagnostic_count(result) &&
           result_diagnostic(result, index).severity != SEVERITY_ERROR)
        index++;
    return index;
}

Diagnostic result_first_error(const Result *result) {
    return result_diagnostic(result, first_error_index(result));
}

void result_set_first_error(Result *result, const Diagnostic *error) {
    json_array_set_new(diagnostics_of(result), first_error_index(result), diagnostic_to_json(error));
}
