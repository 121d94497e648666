#include "schema/diagnostic.h"

#include "support/names.h"

const char *const severity_names[SEVERITY_COUNT] = {"error", "warning", "remark", "note"};

static size_t get_position(const json_t *json, const char *member) {
    json_int_t value = json_integer_value(json_object_get(json, member));
    return value > 0 ? (size_t)value : 0;
}

Diagnostic diagnostic_from_json(const json_t *json) {
    Severity severity = names_index(json_get_text(json, "severity"), severity_names, SEVERITY_COUNT);
    if (severity == SEVERITY_COUNT)
        return (Diagnostic){.severity = SEVERITY_NOTE, .stage = STAGE_COUNT};
    return (Diagnostic){.severity = severity,
                        .stage = names_index(json_get_text(json, "stage"), stage_names, STAGE_COUNT),
                        .message = json_get_text(json, "message"),
                        .file = json_get_text(json, "file"),
                        .line = get_position(json, "line"),
                        .column = get_position(json, "column"),
                        .function = json_get_text(json, "function"),
                        .pass = json_get_text(json, "pass"),
                        .remark_kind = json_get_text(json, "remark_kind"),
                        .remark_name = json_get_text(json, "remark_name"),
                        .hint = json_get_text(json, "hint"),
                        .arguments = json_object_get(json, "arguments")};
}

static void set_position(json_t *json, const char *member, size_t position) {
    if (position)
        json_object_set_new(json, member, json_integer((json_int_t)position));
}

static json_t *arguments_to_json(const json_t *given) {
    json_t *arguments = json_array();
    for (size_t i = 0; i < json_array_size(given); i++) {
        const json_t *argument = json_array_get(given, i);
        json_array_append_new(arguments, json_pack("{ssss}", "key", json_text_or_empty(argument, "key"),
                                                   "value", json_text_or_empty(argument, "value")));
    }
    return arguments;
}

json_t *diagnostic_to_json(const Diagnostic *diagnostic) {
    json_t *json = json_pack("{ss}", "severity", severity_names[diagnostic->severity]);
    json_set_text(json, "stage", diagnostic->stage < STAGE_COUNT ? stage_names[diagnostic->stage] : NULL);
    json_object_set_new(json, "message", json_text(diagnostic->message));
    json_set_text(json, "file", diagnostic->file);
    set_position(json, "line", diagnostic->line);
    set_position(json, "column", diagnostic->column);
    json_set_text(json, "function", diagnostic->function);
    json_set_text(json, "pass", diagnostic->pass);
    json_set_text(json, "remark_kind", diagnostic->remark_kind);
    json_set_text(json, "remark_name", diagnostic->remark_name);
    json_set_text(json, "hint", diagnostic->hint);
    if (json_array_size(diagnostic->arguments))
        json_object_set_new(json, "arguments", arguments_to_json(diagnostic->arguments));
    return json;
}
