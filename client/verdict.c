#include "client/verdict.h"

#include "client/change.h"
#include "client/terminal.h"
#include "schema/check.h"

enum { LABEL_WIDTH = 12, CRASH_LABEL_WIDTH = 10, MOST_GAPS_SHOWN = 10 };

Outcome verdict_outcome(const json_t *report) {
    return check_verdict_is(report, CHECK_SAME)                  ? OUTCOME_OK
           : check_verdict_is(report, CHECK_MISCOMPILE)          ? OUTCOME_MISCOMPILE
           : check_verdict_is(report, CHECK_UNDEFINED_BEHAVIOUR) ? OUTCOME_BAD_INPUT
                                                                 : OUTCOME_INCONCLUSIVE;
}

char *verdict_headline(const json_t *report) {
    const char *pass = json_get_text(report, "pass"), *function = json_get_text(report, "pass_function");
    bool is_of_codegen = g_str_equal(json_text_or_empty(report, "stage"), "codegen");
    switch (verdict_outcome(report)) {
    case OUTCOME_OK:
        return g_strdup("same");
    case OUTCOME_BAD_INPUT:
        return g_strdup("the input has undefined behaviour");
    case OUTCOME_MISCOMPILE:
        return g_strconcat("miscompile by ",
                           pass            ? pass
                           : is_of_codegen ? "the back end"
                                           : "the passes",
                           function ? " in @" : NULL, function, NULL);
    default:
        return g_strdup("inconclusive");
    }
}

/* An answer may be all that a program printed, so its lines are indented. */
static void add_fact_of_width(GString *facts, int width, const char *label, const char *text) {
    if (!text)
        return;
    g_auto(GStrv) lines = g_strsplit(*text ? text : "(nothing)", "\n", -1);
    for (char **line = lines; *line && (**line || line[1]); line++)
        g_string_append_printf(facts, "  %-*s %s\n", width, line == lines ? label : "", *line);
}

static void add_fact(GString *facts, const char *label, const char *text) {
    add_fact_of_width(facts, LABEL_WIDTH, label, text);
}

static void add_call(GString *facts, int width, const json_t *report) {
    const char *function = json_get_text(report, "function");
    g_autofree char *call =
        function ? g_strdup_printf("@%s(%s)", function, json_text_or_empty(report, "arguments")) : NULL;
    add_fact_of_width(facts, width, "call", call);
    add_fact_of_width(facts, width, "expected", json_get_text(report, "expected"));
    add_fact_of_width(facts, width, "got", json_get_text(report, "got"));
}

void verdict_print_call(FILE *stream, const json_t *report) {
    g_autoptr(GString) facts = g_string_new(NULL);
    add_call(facts, CRASH_LABEL_WIDTH, report);
    terminal_print(stream, "%s", facts->str);
}

static void add_gaps(GString *facts, const json_t *gaps) {
    size_t count = json_array_size(gaps);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(count, MOST_GAPS_SHOWN); i++)
        g_string_append_printf(text, "@%s: %s\n", json_text_or_empty(json_array_get(gaps, i), "function"),
                               json_text_or_empty(json_array_get(gaps, i), "reason"));
    if (count > MOST_GAPS_SHOWN)
        g_string_append_printf(text, "and %zu more, which --json lists\n", count - MOST_GAPS_SHOWN);
    add_fact(facts, "not compared", count ? text->str : NULL);
}

char *verdict_facts(const json_t *report) {
    const char *pipeline = json_get_text(report, "pass_pipeline");
    const json_t *coverage = json_object_get(report, "coverage");
    GString *facts = g_string_new(NULL);
    add_fact(facts, "why", json_get_text(report, "message"));
    add_fact(facts, "instruction", json_get_text(report, "instruction"));
    add_call(facts, LABEL_WIDTH, report);
    add_fact(facts, "pass alone", pipeline);
    add_fact(facts, "no pass", json_get_text(report, "why_no_pass"));
    if (verdict_outcome(report) != OUTCOME_MISCOMPILE) {
        add_fact(facts, "coverage", json_get_text(coverage, "summary"));
        add_gaps(facts, json_object_get(coverage, "not_compared"));
    }
    return g_string_free(facts, false);
}

void verdict_print(FILE *stream, const char *place, const json_t *report, const char *diff) {
    Outcome outcome = verdict_outcome(report);
    g_autofree char *headline = verdict_headline(report), *facts = verdict_facts(report);
    Style style = outcome == OUTCOME_OK             ? STYLE_CARET
                  : outcome == OUTCOME_INCONCLUSIVE ? STYLE_WARNING
                                                    : STYLE_ERROR;
    terminal_print_styled(stream, STYLE_BOLD, "%s: ", place);
    terminal_print_styled(stream, style, "%s", headline);
    terminal_print(stream, "\n%s", facts);
    if (diff)
        change_print_diff(stream, diff);
}
