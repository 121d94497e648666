#include "schema/check_step.h"

#include <glib.h>
#include <string.h>

#define BISECT_PREFIX "bisect:"

bool check_step_parse(const char *text, CheckStep *step) {
    *step = (CheckStep){.kind = CHECK_STEP_COMPARE};
    if (!text || g_str_equal(text, "compare"))
        return true;
    if (!g_str_has_prefix(text, BISECT_PREFIX))
        return false;
    g_auto(GStrv) ends = g_strsplit(text + strlen(BISECT_PREFIX), "-", 2);
    step->kind = CHECK_STEP_BISECT;
    return g_strv_length(ends) == 2 &&
           g_ascii_string_to_signed(ends[0], 10, 0, G_MAXINT, &step->first, NULL) &&
           g_ascii_string_to_signed(ends[1], 10, 0, G_MAXINT, &step->last, NULL) && step->first < step->last;
}

char *check_step_text(const CheckStep *step) {
    if (step->kind == CHECK_STEP_COMPARE)
        return g_strdup("compare");
    return g_strdup_printf(BISECT_PREFIX "%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT, step->first, step->last);
}
