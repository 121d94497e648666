#include "schema/request.h"

#include "schema/check_step.h"
#include "support/nearest.h"

enum { MOST_LIST_ITEMS = 1024 };

#define SLOT(type, request, field) (*(type *)((char *)(request) + (field)->offset))
#define FOR_EACH_FIELD(field)                                                                                \
    for (const RequestField *field = request_fields; field < request_fields + request_field_count; field++)

static void reset_field(Request *request, const RequestField *field) {
    switch (field->type) {
    case FIELD_TEXT:
        g_clear_pointer(&SLOT(char *, request, field), g_free);
        break;
    case FIELD_LIST:
        g_clear_pointer(&SLOT(GStrv, request, field), g_strfreev);
        break;
    case FIELD_FILES:
        file_set_clear(&SLOT(FileSet, request, field));
        break;
    case FIELD_ENUM:
        SLOT(unsigned, request, field) = 0;
        break;
    case FIELD_FLAG:
        SLOT(bool, request, field) = false;
        break;
    case FIELD_NUMBER:
        SLOT(int64_t, request, field) = 0;
        break;
    }
}

Request *request_new(void) {
    return g_new0(Request, 1);
}

Request *request_copy(const Request *request) {
    Request *copy = g_memdup2(request, sizeof *request);
    FOR_EACH_FIELD (field) {
        if (field->type == FIELD_TEXT)
            SLOT(char *, copy, field) = g_strdup(SLOT(char *, request, field));
        else if (field->type == FIELD_LIST)
            SLOT(GStrv, copy, field) = g_strdupv(SLOT(GStrv, request, field));
        else if (field->type == FIELD_FILES)
            SLOT(FileSet, copy, field) = file_set_copy(&SLOT(FileSet, request, field));
    }
    return copy;
}

void request_free(Request *request) {
    if (!request)
        return;
    FOR_EACH_FIELD (field)
        reset_field(request, field);
    g_free(request);
}

static Problem *unknown_field(const char *name) {
    Nearest nearest = {.typed = name};
    FOR_EACH_FIELD (field)
        nearest_consider(&nearest, field->name);
    nearest_consider(&nearest, "ir");
    nearest_consider(&nearest, "bitcode");
    nearest_consider(&nearest, "input_sha256");
    return problem_with_hint(problem_in_field("unknown_field", name, "there is no field '%s'", name),
                             nearest_hint(&nearest));
}

static Problem *wrong_value(const RequestField *field) {
    g_autofree char *range = g_strdup_printf("a whole number from 1 to %" G_GINT64_FORMAT, field->limit);
    const char *const wanted[] = {
        [FIELD_TEXT] = "a string",          [FIELD_ENUM] = "a string",
        [FIELD_FLAG] = "true or false",     [FIELD_NUMBER] = range,
        [FIELD_LIST] = "a list of strings", [FIELD_FILES] = "an object with a member for each file"};
    return problem_in_field("invalid_value", field->name, "%s must be %s", field->name, wanted[field->type]);
}

static Problem *too_long(const RequestField *field) {
    return problem_in_field("invalid_value", field->name, "%s is longer than %" G_GINT64_FORMAT " bytes",
                            field->name, field->limit);
}

static Problem *find_choice(const RequestField *field, const char *value, unsigned *index) {
    for (unsigned i = 0; field->choices[i]; i++)
        if (strcmp(field->choices[i], value) == 0) {
            *index = i;
            return NULL;
        }
    g_autofree char *choices = g_strjoinv(", ", (char **)field->choices);
    return problem_with_hint(problem_in_field("invalid_value", field->name,
                                              "%s is '%s', but must be one of: %s", field->name, value,
                                              choices),
                             nearest_hint_among(value, field->choices));
}

/* A query turns the + of "+avx2,+fma" into a space, and LLVM reads a bare name as +name. */
static char *signed_features(const char *features) {
    g_auto(GStrv) items = g_strsplit_set(features, ", ", -1);
    GString *joined = g_string_new(NULL);
    for (char **item = items; *item; item++)
        if (**item)
            g_string_append_printf(joined, "%s%s%s", joined->len ? "," : "", strchr("+-", **item) ? "" : "+",
                                   *item);
    return g_string_free(joined, joined->len == 0);
}

static Problem *set_text(Request *request, const RequestField *field, const char *value) {
    unsigned index = 0;
    Problem *problem = field->choices ? find_choice(field, value, &index) : NULL;
    if (problem)
        return problem;
    bool is_features = field->offset == offsetof(Request, features);
    bool is_default = field->offset == offsetof(Request, name) && strcmp(value, REQUEST_DEFAULT_NAME) == 0;
    g_autofree char *text = is_features ? signed_features(value) : is_default ? NULL : g_strdup(value);
    if (text && strlen(text) > (size_t)field->limit)
        return too_long(field);
    SLOT(char *, request, field) = g_steal_pointer(&text);
    return NULL;
}

static Problem *append_item(Request *request, const RequestField *field, const char *value) {
    GStrv *list = &SLOT(GStrv, request, field);
    size_t count = 0, bytes = strlen(value);
    for (; *list && (*list)[count]; count++)
        bytes += strlen((*list)[count]);
    if (bytes > (size_t)field->limit)
        return too_long(field);
    if (count == MOST_LIST_ITEMS)
        return problem_in_field("invalid_value", field->name, "%s has more than %d items", field->name,
                                MOST_LIST_ITEMS);
    *list = g_renew(char *, *list, count + 2);
    (*list)[count] = g_strdup(value);
    (*list)[count + 1] = NULL;
    return NULL;
}

static Problem *set_flag(Request *request, const RequestField *field, const char *value) {
    bool on = g_strv_contains((const char *[]){"", "1", "true", "True", NULL}, value);
    if (!on && !g_strv_contains((const char *[]){"0", "false", "False", NULL}, value))
        return wrong_value(field);
    SLOT(bool, request, field) = on;
    return NULL;
}

static Problem *set_field(Request *request, const RequestField *field, const char *value) {
    if (!g_utf8_validate(value, -1, NULL))
        return problem_in_field("invalid_value", field->name, "%s is not valid UTF-8", field->name);
    if (field->type != FIELD_LIST && field->type != FIELD_FILES)
        reset_field(request, field);
    if (!*value && field->type != FIELD_FLAG)
        return NULL;
    switch (field->type) {
    case FIELD_TEXT:
        return set_text(request, field, value);
    case FIELD_ENUM:
        return find_choice(field, value, &SLOT(unsigned, request, field));
    case FIELD_FLAG:
        return set_flag(request, field, value);
    case FIELD_LIST:
        return append_item(request, field, value);
    case FIELD_FILES:
        return file_set_add_text(&SLOT(FileSet, request, field), value);
    case FIELD_NUMBER:
        break;
    }
    bool in_range =
        g_ascii_string_to_signed(value, 10, 1, field->limit, &SLOT(int64_t, request, field), NULL);
    return in_range ? NULL : wrong_value(field);
}

Problem *request_set_from_text(Request *request, const char *name, const char *value) {
    const RequestField *field = request_field_named(g_str_equal(name, "file") ? "files" : name);
    return field ? set_field(request, field, value ? value : "") : unknown_field(name);
}

static Problem *set_from_json_string(Request *request, const RequestField *field, const json_t *value) {
    if (!json_is_string(value))
        return wrong_value(field);
    if (strlen(json_string_value(value)) != json_string_length(value))
        return problem_in_field("invalid_value", field->name, "%s holds a NUL character", field->name);
    return set_field(request, field, json_string_value(value));
}

static Problem *set_from_json(Request *request, const RequestField *field, const json_t *value) {
    reset_field(request, field);
    if (json_is_null(value))
        return NULL;
    if (field->type == FIELD_TEXT || field->type == FIELD_ENUM)
        return set_from_json_string(request, field, value);
    if (field->type == FIELD_FILES && json_is_object(value))
        return file_set_add_json(&SLOT(FileSet, request, field), value);
    if (field->type == FIELD_LIST && json_is_array(value)) {
        Problem *problem = NULL;
        for (size_t i = 0; i < json_array_size(value) && !problem; i++)
            problem = set_from_json_string(request, field, json_array_get(value, i));
        return problem;
    }
    if ((field->type == FIELD_FLAG && json_is_boolean(value)) ||
        (field->type == FIELD_NUMBER && json_is_integer(value))) {
        g_autofree char *text = json_to_text(value);
        return set_field(request, field, text);
    }
    return wrong_value(field);
}

Problem *request_set_from_json(Request *request, const json_t *object) {
    if (!json_is_object(object))
        return problem_new(400, "invalid_json", "the request must be a JSON object");
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)object, name, value) {
        const RequestField *field = request_field_named(name);
        Problem *problem = field ? set_from_json(request, field, value) : unknown_field(name);
        if (problem)
            return problem;
    }
    return NULL;
}

/* NULL for a field that has its default. */
static json_t *field_to_json(const Request *request, const RequestField *field) {
    switch (field->type) {
    case FIELD_TEXT:
        return json_string(SLOT(char *, request, field));
    case FIELD_ENUM:
        return SLOT(unsigned, request, field) ? json_string(field->choices[SLOT(unsigned, request, field)])
                                              : NULL;
    case FIELD_FLAG:
        return SLOT(bool, request, field) ? json_true() : NULL;
    case FIELD_NUMBER:
        return SLOT(int64_t, request, field) ? json_integer(SLOT(int64_t, request, field)) : NULL;
    case FIELD_FILES:
        return SLOT(FileSet, request, field).count ? file_set_to_json(&SLOT(FileSet, request, field)) : NULL;
    case FIELD_LIST:
        break;
    }
    return SLOT(GStrv, request, field) ? json_of_texts(SLOT(GStrv, request, field)) : NULL;
}

static json_t *fields_to_json(const Request *request, bool only_key) {
    json_t *object = json_object();
    FOR_EACH_FIELD (field) {
        json_t *value = only_key && field->why_not_in_key ? NULL : field_to_json(request, field);
        if (value)
            json_object_set_new_nocheck(object, field->name, value);
    }
    return object;
}

json_t *request_to_json(const Request *request) {
    return fields_to_json(request, false);
}

json_t *request_key_fields(const Request *request) {
    return fields_to_json(request, true);
}

static void hash_field(const Request *request, const RequestField *field, struct sha256_ctx *hash) {
    char number[sizeof "-9223372036854775808"];
    const char *value = NULL;
    switch (field->type) {
    case FIELD_TEXT:
        value = SLOT(char *, request, field);
        break;
    case FIELD_ENUM:
        value = SLOT(unsigned, request, field) ? field->choices[SLOT(unsigned, request, field)] : NULL;
        break;
    case FIELD_FLAG:
        value = SLOT(bool, request, field) ? "true" : NULL;
        break;
    case FIELD_NUMBER:
        g_snprintf(number, sizeof number, "%" G_GINT64_FORMAT, SLOT(int64_t, request, field));
        value = SLOT(int64_t, request, field) ? number : NULL;
        break;
    case FIELD_LIST:
        for (GStrv item = SLOT(GStrv, request, field); item && *item; item++)
            digest_add_pair(hash, field->name, *item);
        break;
    case FIELD_FILES:
        FOR_EACH_FILE (file, &SLOT(FileSet, request, field)) {
            digest_add_pair(hash, field->name, file->name);
            digest_add_pair(hash, "sha256", file->digest.hex);
        }
        break;
    }
    if (value)
        digest_add_pair(hash, field->name, value);
}

void request_hash_key_fields(const Request *request, struct sha256_ctx *hash) {
    FOR_EACH_FIELD (field)
        if (!field->why_not_in_key)
            hash_field(request, field, hash);
}

static Problem *check_among_files(const Request *request, const char *field, char *const *names,
                                  const char *flag) {
    for (; names && *names; names++)
        if (!file_set_find(&request->files, *names))
            return problem_with_hint(problem_in_field("invalid_value", field,
                                                      "%s names '%s', which is not among files", field,
                                                      *names),
                                     g_strdup_printf("send it in files; irmill's %s does both", flag));
    return NULL;
}

static Problem *not_for_action(const Request *request, const char *field) {
    return problem_in_field("invalid_value", field, "a %s takes no %s", action_names[request->action], field);
}

static Problem *check_action(const Request *request) {
    FOR_EACH_FIELD (field) {
        bool is_foreign = field->only_for && !(field->only_for & (1U << request->action));
        g_autoptr(json_t) value = is_foreign ? field_to_json(request, field) : NULL;
        if (value)
            return not_for_action(request, field->name);
    }
    if (request->action != ACTION_COMPILE && (request->trace || request->drop_in))
        return not_for_action(request, request->trace ? "trace" : "drop_in");
    if (request->action == ACTION_RUN && emit_runs_codegen(request->emit))
        return problem_with_hint(problem_in_field("invalid_value", "emit",
                                                  "a run interprets IR, so emit cannot be %s",
                                                  emit_names[request->emit]),
                                 g_strdup("a check covers the back end too"));
    if (emit_is_planned(request->emit) && (request->action == ACTION_CHECK || request->trace))
        return problem_with_hint(
            problem_in_field("invalid_value", "emit", "a %s is of one job, but %s takes several",
                             request->trace ? "trace" : "check", emit_names[request->emit]),
            g_strdup("emit ptx or hsaco, for one GPU"));
    if (!check_step_parse(request->check_step, &(CheckStep){0}))
        return problem_in_field(
            "invalid_value", "check_step",
            "check_step must be compare, codegen, bisect-codegen, driver, or bisect:A-B with A less than B");
    if (request_runs_its_output(request) && !emit_may_run(request->emit))
        return problem_in_field("invalid_value", "emit", "the step %s needs emit to be obj or asm",
                                request->check_step);
    return NULL;
}

static Problem *check_cc1(const Request *request) {
    if (!request->cc1)
        return NULL;
    FOR_EACH_FIELD (field) {
        g_autoptr(json_t) value = field->suits_cc1 ? NULL : field_to_json(request, field);
        if (value)
            return problem_with_hint(
                problem_in_field("invalid_value", field->name, "%s does not work with cc1", field->name),
                g_strdup(
                    "clang's back end only compiles, and takes its target and passes from its own flags"));
    }
    for (char **word = request->cc1; *word; word++)
        if (**word == '@')
            return problem_in_field("invalid_value", "cc1", "'%s' in cc1 would read a file of flags", *word);
    if (emit_runs_codegen(request->emit) && !emit_may_run(request->emit))
        return problem_in_field("invalid_value", "emit",
                                "with cc1, emit must be ir, bitcode, asm, obj or none");
    return NULL;
}

static Problem *check_split(const Request *request) {
    const char *other = request->action != ACTION_COMPILE ? action_names[request->action]
                        : request->trace                  ? "trace"
                        : request->drop_in                ? "drop_in"
                        : emit_is_planned(request->emit)  ? emit_names[request->emit]
                                                          : NULL;
    if (other && (request->split || request->split_step))
        return problem_in_field("invalid_value", "split", "split does not work with %s", other);
    if (request->split_step && (request->split || (request->emit != EMIT_OBJ && request->emit != EMIT_HSACO)))
        return problem_in_field("invalid_value", "split_step",
                                "split_step is one job in place of split, and emits obj or hsaco");
    return NULL;
}

Request *request_copy_as_compile(const Request *request) {
    Request *copy = request_copy(request);
    copy->action = ACTION_COMPILE;
    FOR_EACH_FIELD (field)
        if (field->only_for)
            reset_field(copy, field);
    return copy;
}

Problem *request_check(const Request *request) {
    Problem *problem = check_cc1(request);
    problem = problem ? problem : check_split(request);
    problem = problem ? problem : check_action(request);
    problem = problem ? problem : check_among_files(request, "with", request->with, "--with");
    problem = problem ? problem : check_among_files(request, "plugins", request->plugins, "--plugin");
    return problem ? problem : check_among_files(request, "load", request->load, "--load");
}

bool request_runs_its_output(const Request *request) {
    CheckStep step;
    return check_step_parse(request->check_step, &step) &&
           (step.kind == CHECK_STEP_CODEGEN || step.kind == CHECK_STEP_BISECT_CODEGEN);
}

bool request_has_plugins(const Request *request) {
    return request->plugins || request->load;
}

bool request_fits_one_release(const Request *request) {
    return request_has_plugins(request) || request->cc1;
}

bool request_links_from_server(const Request *request, const char *item) {
    return !file_set_find(&request->files, item);
}

static bool names_file(const Request *request, char *const *names, const NamedFile *file) {
    while (names && *names && file_set_find(&request->files, *names) != file)
        names++;
    return names && *names;
}

bool request_links_file(const Request *request, const NamedFile *file) {
    return names_file(request, request->with, file) || names_file(request, request->link, file);
}

bool request_loads_file(const Request *request, const NamedFile *file) {
    return names_file(request, request->plugins, file) || names_file(request, request->load, file);
}

const char *request_module_name(const Request *request) {
    return request->name ? request->name : REQUEST_DEFAULT_NAME;
}

int request_variant_count(const Request *request) {
    return request->fresh_worker ? 2 : 4;
}

Request request_variant(const Request *request, int index) {
    Request variant = *request;
    if (index % 2)
        variant.heap = request->heap == HEAP_SYSTEM ? HEAP_SCRIBBLED : HEAP_SYSTEM;
    variant.fresh_worker |= index >= 2;
    return variant;
}

const char *heap_name(Heap heap) {
    return request_field_named("heap")->choices[heap];
}

bool emit_runs_codegen(Emit emit) {
    return emit != EMIT_IR && emit != EMIT_BITCODE && emit != EMIT_NONE;
}

bool emit_may_run(Emit emit) {
    return emit == EMIT_OBJ || emit == EMIT_ASM;
}

bool emit_is_text(Emit emit) {
    return emit == EMIT_IR || emit == EMIT_ASM || emit == EMIT_PTX;
}

bool emit_is_planned(Emit emit) {
    return emit == EMIT_CUBIN || emit == EMIT_FATBIN;
}
