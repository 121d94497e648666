#include "server/worker/gpu/features.h"

#include <string.h>

FeatureState features_state(const char *features, const char *name) {
    g_auto(GStrv) items = g_strsplit(features ? features : "", ",", -1);
    FeatureState state = FEATURE_UNSAID;
    for (char **item = items; *item; item++)
        if (**item && g_str_equal(*item + 1, name))
            state = **item == '+' ? FEATURE_ON : FEATURE_OFF;
    return state;
}

gint64 features_highest(const char *features, const char *prefix) {
    g_auto(GStrv) items = g_strsplit(features ? features : "", ",", -1);
    gint64 highest = -1;
    for (char **item = items; *item; item++)
        if (**item == '+' && g_str_has_prefix(*item + 1, prefix))
            highest = MAX(highest, g_ascii_strtoll(*item + 1 + strlen(prefix), NULL, 10));
    return highest;
}

void features_append(GString *features, const char *more) {
    if (more && *more)
        g_string_append_printf(features, "%s%s", features->len ? "," : "", more);
}
