#include "schema/check.h"

json_t *check_report_of(const Result *result) {
    json_t *report = json_object_get(json_object_get(result->details, "reports"), "check");
    return result->status == STATUS_OK && json_is_object(report) ? report : NULL;
}

bool check_verdict_is(const json_t *report, const char *verdict) {
    return g_str_equal(json_text_or_empty(report, "verdict"), verdict);
}

Stage check_stage(const json_t *report) {
    return g_str_equal(json_text_or_empty(report, "stage"), stage_names[STAGE_CODEGEN]) ? STAGE_CODEGEN
                                                                                        : STAGE_PASSES;
}

bool check_narrow_to_witness(Request *request, const json_t *report) {
    const char *function = json_text_or_empty(report, "function");
    g_autoptr(json_t) fields = json_object();
    if (!g_str_equal(function, "main"))
        json_set_text(fields, "function", function);
    if (json_integer_value(json_object_get(report, "try")))
        json_object_set(fields, "only_try", json_object_get(report, "try"));
    g_autoptr(Problem) problem = request_set_from_json(request, fields);
    return !problem;
}

bool check_covers_stage(const json_t *report, Stage stage) {
    return stage != STAGE_CODEGEN ||
           json_is_object(json_object_get(json_object_get(report, "coverage"), "machine_code"));
}
