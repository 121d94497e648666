#include "server/worker/gpu/target_id.h"

#include "server/worker/gpu/features.h"
#include "server/worker/report/events.h"

static const char *const settings[] = {"sramecc", "xnack", NULL};

static const char *moved = "";

static void add_setting(GString *features, const char *id, const char *cpu, const char *part) {
    size_t length = strlen(part);
    g_autofree char *name = g_strndup(part, length ? length - 1 : 0);
    if (!g_strv_contains(settings, name) || !strchr("+-", part[length - 1]))
        events_refuse(problem_with_hint(
            problem_in_field("unknown_cpu", "cpu", "'%s' in the target id '%s' is not valid", part, id),
            g_strdup(strchr(part, ' ')
                         ? "in a URL, write + as %2B"
                         : "the GPU may be followed by :sramecc and :xnack, each with + or -")));
    if (features_state(features->str, name) != FEATURE_UNSAID)
        events_refuse(problem_in_field("unknown_cpu", "cpu", "the target id '%s' names %s twice", id, name));
    g_autofree char *support = g_strconcat(name, "-support", NULL);
    if (!ext_cpu_has_feature("amdgcn-amd-amdhsa", cpu, support))
        events_refuse(
            problem_with_hint(problem_in_field("unknown_cpu", "cpu", "%s has no setting %s", cpu, name),
                              g_strdup_printf("leave :%s out", part)));
    g_autofree char *feature = g_strdup_printf("%c%s", part[length - 1], name);
    features_append(features, feature);
}

void target_id_split(void) {
    const char *id = ext_option_cpu();
    g_auto(GStrv) parts = strchr(id, ':') ? g_strsplit(id, ":", -1) : NULL;
    if (!parts || !ext_amdgpu_isa_version(parts[0]))
        return;
    GString *features = g_string_new(NULL);
    for (char **part = parts + 1; *part; part++)
        add_setting(features, id, parts[0], *part);
    moved = g_string_free(features, false);
    const char *contradiction = target_id_contradiction(ext_option_features());
    if (contradiction)
        events_refuse(problem_in_field("invalid_value", "features",
                                       "the features and the target id '%s' disagree on %s", id,
                                       contradiction));
    ext_option_set("mcpu", parts[0]);
    ext_option_set("mattr", moved);
}

const char *target_id_features(void) {
    return moved;
}

const char *target_id_contradiction(const char *features) {
    for (const char *const *name = settings; *moved && *name; name++) {
        FeatureState in_id = features_state(moved, *name), in_list = features_state(features, *name);
        if (in_id != FEATURE_UNSAID && in_list != FEATURE_UNSAID && in_id != in_list)
            return *name;
    }
    return NULL;
}
