#include "client/sweep/axes.h"

#include "client/path_flags.h"
#include "schema/batch.h"
#include "support/nearest.h"

/* An axis such as attribute:NAME adds the item NAME=VALUE to a list. */
static const struct {
    const char *start, *field, *before_name;
} item_axes[] = {{"attribute:", "kernel_attributes", ""}, {"option:", "llvm_args", "-"}};

static void free_axis(void *data) {
    Axis *axis = data;
    g_free(axis->name);
    g_free(axis->prefix);
    g_ptr_array_unref(axis->values);
    g_free(axis);
}

static Problem *find_field(Axis *axis) {
    for (size_t i = 0; i < G_N_ELEMENTS(item_axes); i++) {
        if (!g_str_has_prefix(axis->name, item_axes[i].start))
            continue;
        const char *name = axis->name + strlen(item_axes[i].start);
        if (!*name)
            return problem_new(0, "usage", "--vary %s needs a name after its colon", axis->name);
        axis->field = request_field_named(item_axes[i].field);
        axis->prefix = g_strconcat(*name == '-' ? "" : item_axes[i].before_name, name, "=", NULL);
        return NULL;
    }
    g_autoptr(GPtrArray) flags = g_ptr_array_new_with_free_func(g_free);
    Nearest nearest = {.typed = axis->name};
    for (const RequestField *field = request_fields; field < request_fields + request_field_count; field++) {
        if (field->has_no_flag || field->only_for)
            continue;
        char *flag = request_flag_name(field);
        g_ptr_array_add(flags, flag);
        nearest_consider(&nearest, flag);
        if (g_str_equal(axis->name, flag) || g_str_equal(axis->name, field->name))
            axis->field = field;
    }
    axis->prefix = g_strdup("");
    return axis->field ? NULL
                       : problem_with_hint(problem_new(0, "usage",
                                                       "--vary knows no '%s'; it takes an option's "
                                                       "name, attribute:NAME or option:NAME",
                                                       axis->name),
                                           nearest_hint(&nearest));
}

static void add_value(Axis *axis, const char *start, const char *end) {
    bool is_group = *start == '[' && end[-1] == ']';
    g_ptr_array_add(axis->values, g_strndup(start + is_group, (size_t)(end - start) - (is_group ? 2 : 0)));
}

/* Commas inside brackets belong to a value, as in function(sroa,gvn). */
static Problem *add_values(Axis *axis, const char *text) {
    int depth = 0;
    const char *start = text, *at = text;
    for (; *at && depth >= 0; at++) {
        depth += (strchr("([<", *at) != NULL) - (strchr(")]>", *at) != NULL);
        if (*at == ',' && !depth) {
            add_value(axis, start, at);
            start = at + 1;
        }
    }
    add_value(axis, start, at);
    return depth ? problem_new(0, "usage", "the brackets of --vary %s=%s do not match", axis->name, text)
                 : NULL;
}

static bool holds_one_value(const RequestField *field) {
    return field->type != FIELD_LIST && field->type != FIELD_FILES;
}

static bool are_one_axis(const void *first, const void *second) {
    const Axis *a = first, *b = second;
    return a->field == b->field && g_str_equal(a->prefix, b->prefix);
}

static Problem *add_axis(GPtrArray *axes, const char *flag, const json_t *shared) {
    const char *equals = strchr(flag, '=');
    if (!equals)
        return problem_new(0, "usage", "--vary takes NAME=VALUE,VALUE..., not '%s'", flag);
    Axis *axis = g_new(Axis, 1);
    *axis = (Axis){.name = g_strndup(flag, (size_t)(equals - flag)),
                   .values = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(axes, axis);
    Problem *problem = find_field(axis);
    if (problem)
        return problem;
    if (holds_one_value(axis->field) && json_object_get(shared, axis->field->name))
        return problem_new(0, "usage", "%s cannot both vary and be given", axis->name);
    guint first = 0;
    while (!are_one_axis(axes->pdata[first], axis))
        first++;
    if (first + 1 < axes->len)
        g_ptr_array_remove_index(axes, axes->len - 1);
    return add_values(axes->pdata[first], equals + 1);
}

Problem *axes_parse(char *const *flags, const Request *shared, GPtrArray **axes) {
    g_autoptr(json_t) given = request_to_json(shared);
    *axes = g_ptr_array_new_with_free_func(free_axis);
    for (; flags && *flags; flags++) {
        Problem *problem = add_axis(*axes, *flags, given);
        if (problem)
            return problem;
        if (axes_count_variants(*axes) > BATCH_MOST_VARIANTS)
            return problem_new(0, "usage",
                               "a sweep has at most %d variants, but these values make %zu or more",
                               BATCH_MOST_VARIANTS, axes_count_variants(*axes));
    }
    return NULL;
}

static const Axis *axis_at(const GPtrArray *axes, guint index) {
    return axes->pdata[index];
}

size_t axes_count_variants(const GPtrArray *axes) {
    size_t count = 1;
    for (guint i = 0; i < axes->len; i++)
        count *= axis_at(axes, i)->values->len;
    return count;
}

bool axes_vary(const GPtrArray *axes, const char *field) {
    for (guint i = 0; i < axes->len; i++)
        if (g_str_equal(axis_at(axes, i)->field->name, field))
            return true;
    return false;
}

const char *axes_value(const GPtrArray *axes, size_t variant, guint axis) {
    for (guint later = axis + 1; later < axes->len; later++)
        variant /= axis_at(axes, later)->values->len;
    const GPtrArray *values = axis_at(axes, axis)->values;
    return values->pdata[variant % values->len];
}

char *axes_label(const GPtrArray *axes, size_t variant) {
    GString *label = g_string_new(NULL);
    for (guint i = 0; i < axes->len; i++)
        g_string_append_printf(label, "%s%s=%s", i ? " " : "", axis_at(axes, i)->name,
                               axes_value(axes, variant, i));
    return g_string_free(label, false);
}

Problem *axes_apply(const GPtrArray *axes, size_t variant, Request *request) {
    Problem *problem = NULL;
    for (guint i = 0; i < axes->len && !problem; i++) {
        const char *value = axes_value(axes, variant, i);
        g_autofree char *item = g_strconcat(axis_at(axes, i)->prefix, value, NULL);
        if (*value)
            problem = request_set_from_flag(request, axis_at(axes, i)->field, item);
    }
    return problem;
}
