/* What the fuzz targets share. Each aborts when a promise of its parser is broken. */
#pragma once

#include "schema/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input up to its first NUL, for g_free. */
static inline char *fuzz_text(const uint8_t *data, size_t size) {
    return g_strndup((const char *)data, size);
}

/* What we would send can be read back, so all its text is UTF-8. */
static inline void fuzz_check_json(const json_t *json) {
    g_autofree char *text = json_to_text(json);
    g_autoptr(json_t) parsed = json_loads(text, 0, NULL);
    g_assert_nonnull(parsed);
}

static inline void fuzz_check_problem(const Problem *problem) {
    g_autoptr(json_t) json = problem_to_json(problem);
    fuzz_check_json(json);
    g_assert_true(*problem->code && *problem->message);
}

/* The request is the same after the trip as JSON that takes it to a server or a job. */
static inline void fuzz_check_request(const Request *request) {
    g_autoptr(json_t) sent = request_to_json(request);
    g_autofree char *text = json_to_text(sent);
    g_autoptr(json_t) parsed = json_loads(text, 0, NULL);
    g_autoptr(Request) received = request_new();
    g_assert_null(request_set_from_json(received, parsed));
    g_autoptr(Request) copy = request_copy(received);
    g_autoptr(json_t) again = request_to_json(copy);
    g_assert_true(json_equal(sent, again));
}
