/* irmill compile: modules in, outputs and diagnostics out. */
#include "client/artifacts.h"
#include "client/batch.h"
#include "client/files.h"
#include "client/job.h"
#include "client/junit.h"
#include "client/key_text.h"
#include "client/options.h"
#include "client/outputs.h"
#include "client/pass_reports.h"
#include "client/report.h"
#include "client/terminal.h"
#include "client/trace.h"

#include <unistd.h>

typedef struct {
    Options options;
    Request *request;
    Outputs outputs;
    char *junit;
    int threads;
    gboolean explain_key;
    Blob *standard_input; /* which can be read only once */
    json_t *tests;        /* with --junit, a case for each item */
} Compile;

static void compile_clear(Compile *compile) {
    options_clear(&compile->options);
    request_free(compile->request);
    outputs_clear(&compile->outputs);
    g_free(compile->junit);
    blob_unref(compile->standard_input);
    json_decref(compile->tests);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Compile, compile_clear)

/* One input, for one CPU. */
typedef struct {
    size_t index;
    const char *input;
    char *label;
    Request *request;
    Blob *module;
    Result *result;
    json_t *explanation;
} Item;

static void item_clear(Item *item) {
    g_free(item->label);
    request_free(item->request);
    blob_unref(item->module);
    result_unref(item->result);
    json_decref(item->explanation);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Item, item_clear)

static char *label_of(const Outputs *outputs, size_t index) {
    const char *cpu = outputs_cpu(outputs, index);
    return g_strconcat(outputs_input(outputs, index)->path, cpu ? ", for " : NULL, cpu, NULL);
}

static json_t *untried_tests(const Outputs *outputs) {
    json_t *tests = json_array();
    for (size_t i = 0; i < outputs->items; i++) {
        g_autofree char *label = label_of(outputs, i);
        json_array_append_new(tests, junit_untried_case(label));
    }
    return tests;
}

static Problem *prepare(Compile *compile) {
    Options *options = &compile->options;
    if (compile->request->trace && compile->request->cache == CACHE_BYPASS && !options->json)
        return problem_with_hint(problem_new(0, "usage", "--trace reads its diffs from the server's cache"),
                                 g_strdup("use --cache refresh instead of bypass"));
    if (compile->threads < 1 || compile->threads > BATCH_MOST_THREADS)
        return problem_new(0, "usage", "-j must be from 1 to %d", BATCH_MOST_THREADS);
    if (compile->junit && compile->explain_key)
        return problem_new(0, "usage", "--explain-key compiles nothing, so --junit would have no results");
    if (!options->operands && isatty(STDIN_FILENO))
        return problem_with_hint(problem_new(0, "usage", "no input files"),
                                 g_strdup("name a file, or - to read standard input"));
    if (!options->operands)
        options->operands = g_strdupv((char *[]){"-", NULL});
    compile->outputs.emit = compile->explain_key ? EMIT_NONE : compile->request->emit;
    compile->outputs.is_in_json = options->json;
    /* The GPUs of a fat binary share one request, and one file. */
    const char *cpus = compile->request->emit == EMIT_FATBIN ? NULL : compile->request->cpu;
    Problem *problem = outputs_prepare(&compile->outputs, options->operands, cpus);
    if (!problem && compile->junit)
        compile->tests = untried_tests(&compile->outputs);
    if (!problem && g_strv_contains((const char *const *)options->operands, "-"))
        problem = files_read("-", &compile->standard_input);
    return problem;
}

/* What the job printed to its stdout must not get mixed into an output or JSON. */
static void print_job_stdout(const Result *result, bool stdout_is_taken) {
    const char *text = json_get_text(result->details, "stdout");
    if (text && stdout_is_taken)
        terminal_print(stderr, "%s", text);
    else if (text)
        terminal_write_data(text, strlen(text));
}

static Problem *run_item(const Compile *compile, Connection *connection, Item *item) {
    const char *cpu = outputs_cpu(&compile->outputs, item->index);
    Problem *problem = cpu ? request_set_from_text(item->request, "cpu", cpu) : NULL;
    if (files_is_standard(item->input))
        item->module = blob_ref(compile->standard_input);
    else
        problem = problem ? problem : files_read(item->input, &item->module);
    problem = problem ? problem : inputs_name_request(item->request, item->input);
    if (problem)
        return problem;
    if (compile->explain_key)
        return job_explain_key(connection, item->request, item->module, &item->explanation);
    return (compile->options.json ? job_run_in_full : job_run)(connection, item->request, item->module,
                                                               &item->result);
}

static Problem *write_files(const Compile *compile, const Item *item) {
    const Outputs *outputs = &compile->outputs;
    const Result *result = item->result;
    if (!outputs->artifacts && !compile->options.json)
        artifacts_mention(&result->artifacts, item->label);
    Problem *problem =
        outputs->artifacts ? outputs_save_artifacts(outputs, item->index, &result->artifacts) : NULL;
    return problem || !result->output ? problem : outputs_write(outputs, item->index, result->output);
}

static Outcome tell_result(const Compile *compile, Connection *connection, const Item *item) {
    bool is_json = compile->options.json;
    g_autofree char *path = outputs_path(&compile->outputs, item->index);
    bool stdout_is_taken = is_json || (path && files_is_standard(path));
    Problem *problem =
        item->request->trace && !is_json ? trace_print(connection, item->result, stderr) : NULL;
    Outcome of_trace = problem ? report_problem(problem) : OUTCOME_OK;
    Outcome outcome =
        report_result(item->result, request_module_name(item->request), item->module, &item->request->files);
    print_job_stdout(item->result, stdout_is_taken);
    if (!is_json)
        pass_reports_print(stdout_is_taken ? stderr : stdout,
                           compile->outputs.items > 1 ? item->label : request_module_name(item->request),
                           json_object_get(item->result->details, "reports"));
    return outcome == OUTCOME_OK ? of_trace : outcome;
}

/* Diagnostics name their file; a refusal, a CPU and a table of kernels need a heading. */
static void print_heading(const Outputs *outputs, const Item *item, const Problem *problem) {
    const json_t *details = item->result ? item->result->details : NULL;
    const json_t *kernel = json_array_get(json_object_get(json_object_get(details, "reports"), "kernels"), 0);
    bool has_diagnostics =
        json_array_size(json_object_get(details, "diagnostics")) || json_object_get(details, "crash");
    if (outputs->items > 1 && ((problem && problem->http_status) || json_object_get(kernel, "resources") ||
                               (outputs->cpus && has_diagnostics)))
        terminal_print(stderr, "In %s:\n", item->label);
}

static void print_json_line(const Item *item, const Problem *problem) {
    g_autoptr(json_t) line =
        json_pack("{so ss?}", "input", json_text(item->input), "cpu", item->request->cpu);
    json_object_update_new(line, problem        ? problem_to_json(problem)
                                 : item->result ? json_incref(item->result->details)
                                                : json_incref(item->explanation));
    options_print_json(line);
}

static Outcome compile_item(Batch *batch, Connection *connection, size_t index, void *data) {
    const Compile *compile = data;
    g_auto(Item) item = {.index = index,
                         .input = outputs_input(&compile->outputs, index)->path,
                         .label = label_of(&compile->outputs, index),
                         .request = request_copy(compile->request)};
    gint64 began = g_get_monotonic_time();
    Problem *problem = run_item(compile, connection, &item);
    gint64 taken = g_get_monotonic_time() - began;
    batch_begin_report(batch, index,
                       item.result && json_is_true(json_object_get(item.result->details, "cached")));
    print_heading(&compile->outputs, &item, problem);
    Outcome outcome = OUTCOME_OK;
    if (item.result) {
        outcome = tell_result(compile, connection, &item);
        problem = write_files(compile, &item);
    }
    if (compile->tests && (problem || item.result))
        json_array_set_new(compile->tests, index, junit_case(item.label, item.result, problem, taken));
    if (compile->options.json)
        print_json_line(&item, problem);
    else if (item.explanation)
        key_text_print(stdout, item.explanation);
    return problem ? report_problem(problem) : outcome;
}

static Outcome write_junit(const Compile *compile) {
    g_autoptr(Blob) xml = junit_document("irmill compile", compile->tests);
    Problem *problem = files_write(compile->junit, xml);
    return problem ? options_fail(&compile->options, problem) : OUTCOME_OK;
}

static Outcome run(char **arguments) {
    g_auto(Compile) compile = {.request = request_new(), .threads = 1};
    Outputs *outputs = &compile.outputs;
    const GOptionEntry flags[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &outputs->file,
         "Write the output here, not to standard output", "FILE"},
        {"out-dir", 0, 0, G_OPTION_ARG_FILENAME, &outputs->folder,
         "Write each output into this folder, named after its input", "DIR"},
        {"artifacts", 0, 0, G_OPTION_ARG_FILENAME, &outputs->artifacts,
         "Save the files that the job writes, such as remarks, in this folder", "DIR"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &compile.threads, "Compile so many at once", "N"},
        {"junit", 0, 0, G_OPTION_ARG_FILENAME, &compile.junit, "Write each input's result here, as JUnit XML",
         "FILE"},
        {"explain-key", 0, 0, G_OPTION_ARG_NONE, &compile.explain_key,
         "Show what goes into the cache key, and compile nothing", NULL},
        {0}};
    Outcome outcome;
    if (!options_parse(&compile_command, arguments, flags, compile.request, &compile.options, &outcome))
        return outcome;
    Problem *problem = prepare(&compile);
    if (problem)
        return options_fail(&compile.options, problem);
    BatchPlan plan = {.items = outputs->items,
                      .threads = (unsigned)compile.threads,
                      .summarizes = outputs->folder && outputs->items > 1,
                      .keeps_order = !outputs->folder,
                      .work = compile_item,
                      .data = &compile};
    outcome = batch_run(&plan, compile.options.connection);
    Outcome of_junit = compile.junit ? write_junit(&compile) : OUTCOME_OK;
    return MAX(outcome, of_junit);
}

const Command compile_command = {
    .name = "compile",
    .operands = "[FILE|FOLDER]...",
    .summary = "Run passes and code generation on LLVM IR, from files, folders or standard input",
    .examples = "  irmill compile --passes 'default<O2>' a.ll\n"
                "  irmill compile --emit ptx --cpu sm_90 kernel.bc -o kernel.ptx\n"
                "  irmill compile --emit hsaco --cpu gfx90a,gfx942 kernel.ll -o kernel.hsaco\n"
                "  irmill compile --emit fatbin --cpu sm_80,sm_90 kernel.ll -o kernel.fatbin\n"
                "  irmill compile -j 8 --emit obj --out-dir objects modules/\n"
                "  irmill compile --passes dot-cfg --emit none --artifacts graphs a.ll\n"
                "  clang -S -emit-llvm -o - a.c | irmill compile --emit asm\n",
    .run = run,
};
