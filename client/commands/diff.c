/* irmill diff: how the results of two toolchains differ. */
#include "client/batch.h"
#include "client/diff/comparison.h"
#include "client/files.h"
#include "client/inputs.h"
#include "client/options.h"
#include "client/report.h"
#include "client/terminal.h"
#include "client/toolchain_list.h"

typedef struct {
    Options options;
    Request *request;
    Inputs inputs;
    json_t *toolchains;
    Blob *standard_input; /* which can be read only once */
    int threads;
    gboolean is_brief;
    size_t same, different; /* counted while reporting, which one item does at a time */
} Diff;

static void diff_clear(Diff *diff) {
    options_clear(&diff->options);
    request_free(diff->request);
    inputs_clear(&diff->inputs);
    json_decref(diff->toolchains);
    blob_unref(diff->standard_input);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Diff, diff_clear)

/* Status 1 says that there are differences, so an input that cannot be read must not have it. */
static Outcome as_trouble(Outcome outcome) {
    return MAX(outcome, OUTCOME_REFUSED);
}

static Problem *prepare(Diff *diff) {
    const char *llvm = diff->request->llvm, *comma = llvm ? strchr(llvm, ',') : NULL;
    char **operands = diff->options.operands;
    if (!comma || strchr(comma + 1, ','))
        return problem_new(0, "usage", "--llvm must name two toolchains, as in --llvm 19,22");
    if (diff->threads < 1 || diff->threads > BATCH_MOST_THREADS)
        return problem_new(0, "usage", "-j must be from 1 to %d", BATCH_MOST_THREADS);
    if (!operands)
        return problem_new(0, "usage", "name a file or a folder, or - to read standard input");
    Problem *problem = inputs_find(operands, (const char *[]){NULL, NULL}, &diff->inputs);
    if (!problem && g_strv_contains((const char *const *)operands, "-"))
        problem = files_read("-", &diff->standard_input);
    return problem ? problem : toolchain_list_ask(diff->options.connection, llvm, &diff->toolchains);
}

static Problem *compare(const Diff *diff, Connection *connection, const char *input, Comparison *comparison) {
    g_autoptr(Request) request = request_copy(diff->request);
    g_autoptr(Blob) module = files_is_standard(input) ? blob_ref(diff->standard_input) : NULL;
    Problem *problem = module ? NULL : files_read(input, &module);
    problem = problem ? problem : inputs_name_request(request, input);
    return problem
               ? problem
               : comparison_make(connection, diff->toolchains, request, module, !diff->is_brief, comparison);
}

static void print_json_line(const char *input, const Comparison *comparison, const Problem *problem) {
    g_autoptr(json_t) line = json_pack("{so}", "input", json_text(input));
    json_object_update(line, comparison->facts);
    if (comparison->text && comparison->text->len)
        json_object_set_new(line, "text", json_text_sized(comparison->text->str, comparison->text->len));
    if (problem)
        json_object_update_new(line, problem_to_json(problem));
    options_print_json(line);
}

static Outcome diff_item(Batch *batch, Connection *connection, size_t index, void *data) {
    Diff *diff = data;
    const char *input = diff->inputs.items[index].path;
    g_auto(Comparison) comparison = {0};
    Problem *problem = compare(diff, connection, input, &comparison);
    batch_begin_report(batch, index, false);
    const char *verdict = problem ? "" : json_text_or_empty(comparison.facts, "verdict");
    diff->same += g_str_equal(verdict, "same");
    diff->different += g_str_equal(verdict, "different");
    if (diff->options.json)
        print_json_line(input, &comparison, problem);
    else if (comparison.facts)
        comparison_print(&comparison, input);
    if (problem && !strstr(problem->message, input))
        terminal_print(stderr, "In %s:\n", input);
    return problem ? as_trouble(report_problem(problem)) : comparison.outcome;
}

static Outcome run(char **arguments) {
    g_auto(Diff) diff = {.request = request_new(), .threads = 1};
    const GOptionEntry flags[] = {
        {"brief", 'q', 0, G_OPTION_ARG_NONE, &diff.is_brief, "Leave out the difference between the texts",
         NULL},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &diff.threads, "Compare so many files at once", "N"},
        {0}};
    Outcome outcome;
    if (!options_parse(&diff_command, arguments, flags, diff.request, &diff.options, &outcome))
        return outcome == OUTCOME_OK ? outcome : as_trouble(outcome);
    Problem *problem = prepare(&diff);
    if (problem)
        return as_trouble(options_fail(&diff.options, problem));
    BatchPlan plan = {.items = diff.inputs.count,
                      .threads = (unsigned)diff.threads,
                      .keeps_order = true,
                      .work = diff_item,
                      .data = &diff};
    outcome = batch_run(&plan, diff.options.connection);
    if (diff.inputs.count > 1)
        fprintf(stderr, "irmill: %zu the same, %zu different, %zu not compared\n", diff.same, diff.different,
                diff.inputs.count - diff.same - diff.different);
    return outcome;
}

const Command diff_command = {
    .name = "diff",
    .operands = "--llvm OLD,NEW FILE|FOLDER...",
    .summary =
        "Show how the results of two LLVM versions differ; exit with 0 if they do not, and 1 if they do",
    .examples = "  irmill diff --llvm 19,22 --passes 'default<O2>' a.ll\n"
                "  irmill diff --llvm 19,22 --emit hsaco --cpu gfx90a --brief -j 8 kernels/\n",
    .run = run,
};
