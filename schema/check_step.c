#include "schema/check_step.h"

#include <glib.h>
#include <string.h>

#define BISECT_PREFIX "bisect:"

/* Of the steps that have no numbers. */
static const char *const names[] = {[CHECK_STEP_COMPARE] = "compare",
                                    [CHECK_STEP_CODEGEN] = "codegen",
                                    [CHECK_STEP_BISECT_CODEGEN] = "bisect-codegen",
                                    [CHECK_STEP_DRIVER] = "driver"};

bool check_step_parse(const char *text, CheckStep *step) {
    for (*step = (CheckStep){.kind = CHECK_STEP_COMPARE}; step->kind < G_N_ELEMENTS(names); step->kind++)
        if (!text || g_str_equal(text, names[step->kind]))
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
    if (step->kind != CHECK_STEP_BISECT)
        return g_strdup(names[step->kind]);
    return g_strdup_printf(BISECT_PREFIX "%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT, step->first, step->last);
}
