#include "schema/trace_step.h"

#include "schema/job_protocol.h"

size_t trace_step_size(const char *bytes, size_t available, size_t texts) {
    TraceStep step;
    if (available < sizeof step)
        return 0;
    memcpy(&step, bytes, sizeof step);
    if (step.sizes[TRACE_PASS] > LONGEST_TRACE_NAME || step.sizes[TRACE_FUNCTION] > LONGEST_TRACE_NAME)
        return 0;
    uint64_t size = sizeof step;
    for (size_t i = 0; i < texts; i++)
        size += step.sizes[i];
    return size <= available ? size : 0;
}

json_t *trace_step_to_json(const char *bytes, uint64_t number, size_t texts) {
    static const char *const members[TRACE_TEXT_COUNT] = {"pass", "function", "before", "after"};
    TraceStep step;
    memcpy(&step, bytes, sizeof step);
    json_t *json =
        json_pack("{sI ss sf sb}", "step", (json_int_t)number, "stage",
                  stage_names[step.flags & TRACE_IN_CODEGEN ? STAGE_CODEGEN : STAGE_PASSES], "time_ms",
                  step.microseconds / 1000.0, "changed", (step.flags & TRACE_CHANGED) != 0);
    if (step.flags & TRACE_UNFINISHED)
        json_object_set_new_nocheck(json, "unfinished", json_true());
    const char *text = bytes + sizeof step;
    for (size_t i = 0; i < texts; text += step.sizes[i++])
        if (step.sizes[i] || i == TRACE_PASS || (i >= TRACE_BEFORE && step.flags & TRACE_CHANGED))
            json_object_set_new_nocheck(json, members[i], json_text_sized(text, step.sizes[i]));
    return json;
}
