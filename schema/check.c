#include "schema/check.h"

json_t *check_report_of(const Result *result) {
    json_t *report = json_object_get(json_object_get(result->details, "reports"), "check");
    return result->status == STATUS_OK && json_is_object(report) ? report : NULL;
}

bool check_verdict_is(const json_t *report, const char *verdict) {
    return g_str_equal(json_text_or_empty(report, "verdict"), verdict);
}
