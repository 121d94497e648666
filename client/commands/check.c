/* irmill check: modules and a way to compile them in, a verdict on each out. */
#include "client/batch.h"
#include "client/change.h"
#include "client/examination.h"
#include "client/files.h"
#include "client/inputs.h"
#include "client/junit.h"
#include "client/options.h"
#include "client/terminal.h"
#include "client/verdict.h"

#include <unistd.h>

typedef struct {
    Options options;
    Request *request;
    Inputs inputs;
    char *junit;
    int threads;
    Blob *standard_input; /* which can be read only once */
    json_t *tests;

    size_t verdicts[OUTCOME_INCONCLUSIVE + 1], without_verdict; /* the former by their outcomes */
    Outcome worst;
} Check;

static void check_clear(Check *check) {
    options_clear(&check->options);
    request_free(check->request);
    inputs_clear(&check->inputs);
    g_free(check->junit);
    blob_unref(check->standard_input);
    json_decref(check->tests);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Check, check_clear)

/* A script may well accept "inconclusive", so that status must hide no other. */
static Outcome worse_of(Outcome a, Outcome b) {
    bool one_is_inconclusive = MAX(a, b) == OUTCOME_INCONCLUSIVE;
    return one_is_inconclusive && MIN(a, b) != OUTCOME_OK ? MIN(a, b) : MAX(a, b);
}

static Problem *prepare(Check *check) {
    Options *options = &check->options;
    if (check->threads < 1 || check->threads > BATCH_MOST_THREADS)
        return problem_new(0, "usage", "-j must be from 1 to %d", BATCH_MOST_THREADS);
    if (!options->operands && isatty(STDIN_FILENO))
        return problem_with_hint(problem_new(0, "usage", "no input files"),
                                 g_strdup("name a file, or - to read standard input"));
    if (!options->operands)
        options->operands = g_strdupv((char *[]){"-", NULL});
    Problem *problem = inputs_find(options->operands, (const char *[]){NULL, NULL}, &check->inputs);
    for (size_t i = 0; !problem && check->junit && i < check->inputs.count; i++) {
        if (files_are_same(check->inputs.items[i].path, check->junit))
            return problem_new(0, "usage", "'%s' would be overwritten by --junit", check->junit);
        json_array_append_new(check->tests, junit_untried_case(check->inputs.items[i].path));
    }
    if (!problem && g_strv_contains((const char *const *)options->operands, "-"))
        problem = files_read("-", &check->standard_input);
    return problem;
}

static json_t *test_of(const Examination *examination, const char *diff, gint64 microseconds) {
    json_t *test = junit_case(examination->path, examination->result, examination->problem, microseconds);
    if (!examination->report)
        return test;
    Outcome outcome = verdict_outcome(examination->report);
    g_autofree char *headline = verdict_headline(examination->report),
                    *facts = verdict_facts(examination->report);
    g_autofree char *details = g_strconcat(headline, "\n", facts, diff, NULL);
    json_set_text(test, "message", outcome == OUTCOME_OK ? details : headline);
    if (outcome == OUTCOME_OK)
        return test;
    json_set_text(test, "element", outcome == OUTCOME_INCONCLUSIVE ? "skipped" : "failure");
    json_set_text(test, "type", json_get_text(examination->report, "verdict"));
    json_set_text(test, "details", details);
    return test;
}

static void print_verdict(const Examination *examination, const char *diff) {
    g_autofree char *place = examination_place(examination);
    verdict_print(stdout, place, examination->report, diff);
    fflush(stdout);
    if (!diff && json_get_text(examination->report, "after"))
        report_note(place,
                    "what the pass changed is shown only where diff is installed; --json has both texts");
    if (verdict_outcome(examination->report) != OUTCOME_MISCOMPILE)
        return;
    report_note(place, "to shrink it, give the same options to irmill reduce --miscompile");
    const Crash crash = result_crash(examination->result);
    g_autofree char *bundle =
        crash.url
            ? g_strdup_printf("for a reproducer and a bug report: irmill crashes %s --bundle wrong.tar.gz",
                              crash.id)
            : NULL;
    report_note(place, bundle);
    g_autofree char *page = crash.url ? connection_page_of_crash(crash.id) : NULL;
    g_autofree char *look = page ? g_strconcat("in a browser: ", page, NULL) : NULL;
    report_note(place, look);
}

static Outcome check_item(Batch *batch, Connection *connection, size_t index, void *data) {
    Check *check = data;
    const char *path = check->inputs.items[index].path;
    gint64 began = g_get_monotonic_time();
    g_auto(Examination) examination =
        examination_make(connection, check->request, path, check->standard_input);
    gint64 taken = g_get_monotonic_time() - began;
    const json_t *report = examination.report;
    g_autofree char *diff = json_get_text(report, "after") ? change_diff(report, NULL) : NULL;

    batch_begin_report(batch, index,
                       examination.result &&
                           json_is_true(json_object_get(examination.result->details, "cached")));
    if (check->inputs.count > 1 && examination.problem && examination.problem->http_status)
        terminal_print(stderr, "In %s:\n", path);
    Outcome outcome = examination_tell_compile(&examination);
    outcome = report ? verdict_outcome(report) : outcome;
    g_autoptr(json_t) line = check->options.json ? examination_to_json(&examination) : NULL;
    if (line) {
        json_set_text(line, "diff", diff);
        options_print_json(line);
    } else if (report) {
        print_verdict(&examination, diff);
    }
    if (check->junit)
        json_array_set_new(check->tests, index, test_of(&examination, diff, taken));
    ++*(report ? &check->verdicts[outcome] : &check->without_verdict);
    check->worst = worse_of(check->worst, outcome);
    return outcome == OUTCOME_INCONCLUSIVE ? OUTCOME_OK : outcome; /* the bar does not count it as failed */
}

static void print_counts(const void *data) {
    const Check *check = data;
    fprintf(stderr, "%zu same, %zu miscompiled, %zu with undefined behaviour, %zu inconclusive, %zu failed",
            check->verdicts[OUTCOME_OK], check->verdicts[OUTCOME_MISCOMPILE],
            check->verdicts[OUTCOME_BAD_INPUT], check->verdicts[OUTCOME_INCONCLUSIVE],
            check->without_verdict);
}

static Outcome write_junit(const Check *check) {
    g_autoptr(Blob) xml = junit_document("irmill check", check->tests);
    Problem *problem = files_write(check->junit, xml);
    return problem ? options_fail(&check->options, problem) : OUTCOME_OK;
}

static Outcome run(char **arguments) {
    g_auto(Check) check = {.request = request_new(), .threads = 1, .tests = json_array()};
    check.request->action = ACTION_CHECK;
    const GOptionEntry flags[] = {
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &check.threads, "Check so many at once", "N"},
        {"junit", 0, 0, G_OPTION_ARG_FILENAME, &check.junit, "Write each input's verdict here, as JUnit XML",
         "FILE"},
        {0}};
    Outcome outcome;
    if (!options_parse(&check_command, arguments, flags, check.request, &check.options, &outcome))
        return outcome;
    Problem *problem = prepare(&check);
    if (problem)
        return options_fail(&check.options, problem);
    const BatchPlan plan = {.items = check.inputs.count,
                            .threads = (unsigned)check.threads,
                            .summarizes = check.inputs.count > 1,
                            .work = check_item,
                            .data = &check,
                            .print_counts = print_counts};
    batch_run(&plan, check.options.connection);
    return worse_of(check.worst, check.junit ? write_junit(&check) : OUTCOME_OK);
}

const Command check_command = {
    .name = "check",
    .operands = "[FILE|FOLDER]...",
    .summary = "Find out whether a compile changes what a module does, and name the guilty pass",
    .examples = "  irmill check --passes 'default<O2>' program.ll\n"
                "  irmill check --passes gvn --function grade --arguments 0 grades.ll\n"
                "  irmill check --plugin ./mine.so --passes mine -j 8 --junit checks.xml modules/\n",
    .actions = FOR_CHECK,
    .run = run,
};
