#include "schema/crash.h"

#include "support/names.h"

Crash crash_from_json(const json_t *json) {
    return (Crash){.signature = json_get_text(json, "signature"),
                   .kind = names_index(json_get_text(json, "kind"), failure_kind_names, FAILURE_KIND_COUNT),
                   .stage = names_index(json_get_text(json, "stage"), stage_names, STAGE_COUNT),
                   .signal = json_get_text(json, "signal"),
                   .message = json_get_text(json, "message"),
                   .pass = json_get_text(json, "pass"),
                   .function = json_get_text(json, "function"),
                   .hint = json_get_text(json, "hint"),
                   .id = json_get_text(json, "id"),
                   .url = json_get_text(json, "url"),
                   .target = json_object_get(json, "target"),
                   .stack = json_object_get(json, "stack")};
}

json_t *crash_to_json(const Crash *crash) {
    json_t *json = json_object();
    json_set_text(json, "signature", crash->signature);
    json_set_text(json, "kind", crash_kind_name(crash));
    json_set_text(json, "signal", crash->signal);
    json_set_text(json, "message", crash->message);
    json_set_text(json, "stage", crash_stage_name(crash));
    json_set_text(json, "pass", crash->pass);
    json_set_text(json, "function", crash->function);
    if (json_object_size(crash->target))
        json_object_set(json, "target", crash->target);
    json_object_set_new(json, "stack", crash->stack ? json_incref(crash->stack) : json_array());
    json_set_text(json, "hint", crash->hint);
    json_set_text(json, "id", crash->id);
    json_set_text(json, "url", crash->url);
    return json;
}

const char *crash_kind_name(const Crash *crash) {
    return crash->kind < FAILURE_KIND_COUNT ? failure_kind_names[crash->kind] : NULL;
}

const char *crash_stage_name(const Crash *crash) {
    return crash->stage < STAGE_COUNT ? stage_names[crash->stage] : NULL;
}

const char *crash_frame(const Crash *crash, size_t index) {
    return json_string_value(json_array_get(crash->stack, index));
}

bool crash_met_a_limit(const Crash *crash) {
    return crash->kind == FAILURE_TIMEOUT || crash->kind == FAILURE_MEMORY;
}

bool crashes_are_same(const Crash *a, const Crash *b) {
    if (!a->signature || !b->signature || a->kind != b->kind)
        return false;
    if (a->kind == FAILURE_MISCOMPILE && (!a->pass || !b->pass || a->stage == STAGE_CODEGEN))
        return a->stage == b->stage;
    return crash_met_a_limit(a) ? a->stage == b->stage : g_str_equal(a->signature, b->signature);
}

Crash crash_of_record(const json_t *record) {
    return crash_from_json(json_object_get(json_object_get(record, "result"), "crash"));
}
