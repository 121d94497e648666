#include "server/worker/check/coverage.h"

enum { MOST_LISTED = 1000 };

Coverage coverage_new(void) {
    return (Coverage){.compared = json_array(), .not_compared = json_array()};
}

void coverage_add_gap(Coverage *coverage, GapKind kind, unsigned runs, char *reason) {
    coverage->gap_runs[kind] += runs;
    if (coverage->reasons[kind])
        g_free(reason);
    else
        coverage->reasons[kind] = reason;
}

static void add_entry(json_t *list, const char *function, const char *reason, unsigned runs) {
    if (json_array_size(list) == MOST_LISTED)
        return;
    json_t *entry = json_pack("{so}", "function", json_text(function));
    json_set_text(entry, "reason", reason);
    json_object_set_new(entry, "runs", json_integer(runs));
    json_array_append_new(list, entry);
}

void coverage_end_function(Coverage *coverage, const char *name) {
    coverage->functions++;
    coverage->functions_compared += coverage->runs != 0;
    coverage->runs_compared += coverage->runs;
    if (coverage->runs)
        add_entry(coverage->compared, name, NULL, coverage->runs);
    coverage->runs = 0;
    for (size_t kind = 0; kind < GAP_KINDS; kind++) {
        g_autofree char *reason = g_steal_pointer(&coverage->reasons[kind]);
        if (reason)
            add_entry(coverage->not_compared, name, reason, coverage->gap_runs[kind]);
        coverage->runs_left_out += coverage->gap_runs[kind];
        coverage->gap_runs[kind] = 0;
    }
}

const char *coverage_main_reason(const Coverage *coverage) {
    const json_t *largest = json_array_get(coverage->not_compared, 0), *gap;
    size_t i;
    json_array_foreach (coverage->not_compared, i, gap)
        if (json_integer_value(json_object_get(gap, "runs")) >
            json_integer_value(json_object_get(largest, "runs")))
            largest = gap;
    return json_get_text(largest, "reason");
}

static const char *plural(unsigned count) {
    return count == 1 ? "" : "s";
}

json_t *coverage_finish(Coverage *coverage, bool found_difference) {
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned runs = coverage->runs_compared, left_out = coverage->runs_left_out,
             missed = coverage->functions - coverage->functions_compared;
    if (!runs)
        g_string_append(text, coverage->functions ? "No run could be compared."
                                                  : "The module exports no function, so nothing was run.");
    else
        g_string_printf(
            text, "%u run%s of %u function%s %s compared%s", runs, plural(runs), coverage->functions_compared,
            plural(coverage->functions_compared), runs == 1 ? "was" : "were",
            found_difference ? ", up to the first difference." : ", which is no proof for other runs.");
    if (runs && left_out)
        g_string_append_printf(text, " %u more could not be compared.", left_out);
    if (runs && coverage->runs_that_differ)
        g_string_append_printf(text, " Of those, %u differed in a way that may be allowed.",
                               coverage->runs_that_differ);
    if (runs && missed)
        g_string_append_printf(text, " %u function%s %s not compared at all.", missed, plural(missed),
                               missed == 1 ? "was" : "were");
    if (runs && coverage->unreached)
        g_string_append_printf(text, " No run reached @%.200s", coverage->first_unreached);
    if (runs && coverage->unreached > 1)
        g_string_append_printf(text, " and %u other function%s", coverage->unreached - 1,
                               plural(coverage->unreached - 1));
    if (runs && coverage->unreached)
        g_string_append_c(text, '.');
    if (runs && coverage->has_made_up_answers)
        g_string_append(text, " Undefined functions gave made-up answers.");
    if (MAX(json_array_size(coverage->compared), json_array_size(coverage->not_compared)) == MOST_LISTED)
        g_string_append_printf(text, " A list ends after %d entries.", MOST_LISTED);
    return json_pack("{so so so}", "summary", json_text(text->str), "compared", coverage->compared,
                     "not_compared", coverage->not_compared);
}
