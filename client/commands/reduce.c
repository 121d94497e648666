/* irmill reduce: an input that fails or a record's id in, a small reproducer out. */
#include "client/crash_case.h"
#include "client/files.h"
#include "client/history_table.h"
#include "client/job.h"
#include "client/options.h"
#include "client/path_flags.h"
#include "client/reduction.h"
#include "client/report.h"
#include "client/terminal.h"
#include "client/verdict.h"
#include "support/shell.h"

typedef struct {
    Options options;
    Request *request;
    char *output, *crash, *bundle, *budget_ms, *error;
    gboolean miscompile;
} Reduce;

static void reduce_clear(Reduce *reduce) {
    options_clear(&reduce->options);
    request_free(reduce->request);
    g_free(reduce->output);
    g_free(reduce->crash);
    g_free(reduce->bundle);
    g_free(reduce->budget_ms);
    g_free(reduce->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reduce, reduce_clear)

/* Mistakes are found now, rather than after minutes of work. */
static Problem *check_destination(const char *path, const char *input) {
    if (!path || files_is_standard(path))
        return NULL;
    if (input && files_are_same(input, path))
        return problem_new(0, "usage", "'%s' would be overwritten by its reduction", input);
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_file_test(path, G_FILE_TEST_IS_DIR) || !g_file_test(folder, G_FILE_TEST_IS_DIR))
        return problem_new(0, "unwritable", "cannot write '%s': it is a folder, or its folder is missing",
                           path);
    return NULL;
}

static Problem *read_input(Reduce *reduce, Blob **module) {
    char **operands = reduce->options.operands;
    const char *input = operands ? operands[0] : NULL;
    if (!input == !reduce->crash || (input && operands[1]))
        return problem_with_hint(problem_new(0, "usage", "irmill reduce takes one file, or --crash ID"),
                                 g_strdup("- is standard input, and `irmill crashes` lists ids"));
    if (reduce->error && reduce->bundle)
        return problem_new(0, "usage", "--error makes no record, so there is no bundle to save");
    Problem *problem = check_destination(reduce->output, input);
    problem = problem ? problem : check_destination(reduce->bundle, input);
    if (problem || input)
        return problem ? problem : files_read(input, module);
    *module = blob_copy("", 0);
    return NULL;
}

static Problem *start(Reduce *reduce, json_t **reduction) {
    g_autoptr(Blob) module = NULL;
    Problem *problem = read_input(reduce, &module);
    if (problem)
        return problem;
    g_autoptr(json_t) fields = request_to_json(reduce->request);
    json_set_text(fields, "budget_ms", reduce->budget_ms);
    json_set_text(fields, "crash", reduce->crash);
    if (reduce->error)
        json_object_set_new(fields, "error", json_text(reduce->error));
    if (reduce->miscompile)
        json_object_set_new(fields, "miscompile", json_true());
    /* A crash record is on the node that its id begins with. */
    const char *dot = reduce->crash ? strrchr(reduce->crash, '.') : NULL;
    g_autofree char *node = dot ? g_strndup(reduce->crash, (size_t)(dot - reduce->crash)) : NULL;
    g_autofree char *escaped = node ? g_uri_escape_string(node, NULL, false) : NULL;
    g_autofree char *path =
        escaped ? g_strconcat("/nodes/", escaped, "/v1/reductions", NULL) : g_strdup("/v1/reductions");
    return job_post(reduce->options.connection, path, fields, &reduce->request->files, module, reduction);
}

static void print_fact(const char *name, const char *value) {
    if (value && *value)
        terminal_print(stderr, "  %-10s %s\n", name, value);
}

static void append_flag(GString *flags, const char *name, const json_t *value) {
    const RequestField *field = request_field_named(name);
    g_autofree char *flag = field ? request_flag_name(field) : g_strdup(name);
    g_autofree char *text = json_is_string(value) ? g_strdup(json_string_value(value)) : json_to_text(value);
    g_autofree char *quoted = shell_word(text);
    g_string_append_printf(flags, " --%s", flag);
    if (!json_is_true(value))
        g_string_append_printf(flags, " %s", quoted);
}

/* --with, --link, --plugin and --load send their files themselves. */
static void append_files(GString *flags, const json_t *fields) {
    g_autoptr(Request) request = request_new();
    problem_free(request_set_from_json(request, fields));
    FOR_EACH_FILE (file, &request->files) {
        g_autoptr(json_t) name = json_text(file->name);
        if (!request_links_file(request, file) && !request_loads_file(request, file))
            append_flag(flags, "file", name);
    }
}

static void print_request(json_t *request) {
    g_autoptr(GString) command = g_string_new(NULL);
    g_string_printf(command, "irmill %s",
                    json_get_text(request, "action") ? json_get_text(request, "action") : "compile");
    const char *name;
    json_t *value;
    json_object_foreach (request, name, value) {
        if (g_str_equal(name, "action") || g_str_equal(name, "origin"))
            continue;
        if (json_is_object(value))
            append_files(command, request);
        else if (!json_is_array(value))
            append_flag(command, name, value);
        for (size_t i = 0; i < json_array_size(value); i++)
            append_flag(command, name, json_array_get(value, i));
    }
    print_fact("request", command->str);
    if (json_object_get(request, "files"))
        print_fact("files", "the case still needs those above, unchanged; its bundle holds them");
}

static void print_summary(const json_t *reduction, const json_t *result) {
    const Crash crash = crash_from_json(json_object_get(result, "crash"));
    const char *state = json_get_text(reduction, "state");
    if (g_strcmp0(state, "cancelled") == 0)
        fputs("Cancelled; this is the best so far.\n", stderr);
    else if (g_strcmp0(state, "out_of_time") == 0)
        fputs("Out of time; this is the best so far. --budget-ms allows more.\n", stderr);
    else if (g_strcmp0(state, "failed") == 0)
        fputs("The reduction failed; this is the best so far.\n", stderr);
    if (!json_get_text(result, "ir"))
        fputs("The module is bitcode, since no text of it was seen to fail alike.\n", stderr);
    g_autofree char *before = reduction_size_text(reduction, "original_size"),
                    *after = reduction_size_text(reduction, "size");
    terminal_print(stderr, "Reduced %s to %s in %lld tests and %.1f s\n", before, after,
                   json_integer_value(json_object_get(reduction, "tests")),
                   json_number_value(json_object_get(reduction, "elapsed_ms")) / 1000);
    print_fact("pass", json_get_text(result, "pass"));
    print_fact("stage", crash_stage_name(&crash));
    const char *message = json_text_or_empty(json_object_get(result, "diagnostic"), "message");
    g_autofree char *first_line = g_strndup(message, strcspn(message, "\n"));
    print_fact("message", first_line);
    verdict_print_call(stderr, json_object_get(result, "check"));
    print_fact("signature", crash.signature);
    print_fact("id", crash.id);
    print_request(json_object_get(result, "request"));
    history_table_print(stderr, json_object_get(result, "versions"));
    const json_t *request = json_object_get(result, "request");
    if (json_object_get(request, "plugins") || json_object_get(request, "load"))
        print_fact("plugin", "the case needs it, so it may be at fault, and other releases were not tried");
}

static Problem *write_module(const Reduce *reduce, const json_t *result) {
    const char *path = reduce->output ? reduce->output : "-", *text = json_get_text(result, "ir");
    if (files_is_standard(path) && reduce->options.json)
        return NULL;
    g_autoptr(Blob) module =
        text ? blob_copy(text, strlen(text)) : json_base64_decode(json_object_get(result, "bitcode"));
    return module ? files_write(path, module)
                  : problem_new(0, "no_answer", "the server's reply holds no module");
}

static Problem *save_bundle(const Reduce *reduce, const json_t *result) {
    const char *url = crash_from_json(json_object_get(result, "crash")).url;
    if (!url || *url != '/')
        return problem_new(0, "no_answer", "there is no bundle, because the server did not store the crash");
    g_autoptr(Blob) bundle = NULL;
    Problem *problem = crash_download_bundle(
        reduce->options.connection, json_text_or_empty(json_object_get(result, "crash"), "id"), &bundle);
    return problem ? problem : files_write(reduce->bundle, bundle);
}

/* A failure has no HTTP status, so its code tells who is at fault. */
static Outcome report_failure(Problem *problem) {
    static const char *const of_input[] = {"no_crash",      "no_miscompile", "no_match",
                                           "not_reducible", "stopped",       NULL};
    static const char *const of_server[] = {"cannot_reduce", "job_lost", "overloaded", "shutting_down", NULL};
    Outcome outcome = g_strv_contains(of_input, problem->code)    ? OUTCOME_BAD_INPUT
                      : g_strv_contains(of_server, problem->code) ? OUTCOME_NO_ANSWER
                                                                  : OUTCOME_REFUSED;
    report_problem(problem);
    return outcome;
}

static Outcome conclude(const Reduce *reduce, const json_t *reduction) {
    const json_t *result = json_object_get(reduction, "result");
    if (reduce->options.json)
        options_print_json(reduction);
    Problem *problem = NULL;
    if (result) {
        print_summary(reduction, result);
        problem = write_module(reduce, result);
        problem = problem || !reduce->bundle ? problem : save_bundle(reduce, result);
    }
    if (problem)
        return report_problem(problem);
    g_autoptr(json_t) failure = json_pack("{sO*}", "error", json_object_get(reduction, "failure"));
    problem = problem_from_json(failure, 0);
    if (!problem && !result)
        problem = problem_new(0, "stopped",
                              "the reduction was cancelled or out of time before it had seen the fault");
    return problem ? report_failure(problem) : OUTCOME_OK;
}

static Outcome run(char **arguments) {
    g_auto(Reduce) reduce = {.request = request_new()};
    const GOptionEntry flags[] = {{"output", 'o', 0, G_OPTION_ARG_FILENAME, &reduce.output,
                                   "Write the reduced module here, not to standard output", "FILE"},
                                  {"crash", 0, 0, G_OPTION_ARG_FILENAME, &reduce.crash,
                                   "Reduce this crash record, in place of a file", "ID"},
                                  {"miscompile", 0, 0, G_OPTION_ARG_NONE, &reduce.miscompile,
                                   "Keep the wrong code that irmill check finds, in place of a crash", NULL},
                                  {"error", 0, 0, G_OPTION_ARG_FILENAME, &reduce.error,
                                   "Keep a diagnostic that matches, in place of a crash", "REGEX"},
                                  {"bundle", 0, 0, G_OPTION_ARG_FILENAME, &reduce.bundle,
                                   "Also save the reduced case's bundle", "FILE"},
                                  {"budget-ms", 0, 0, G_OPTION_ARG_FILENAME, &reduce.budget_ms,
                                   "Settle for the best so far after this long; by default five minutes",
                                   "MS"},
                                  {0}};
    Outcome outcome;
    if (!options_parse(&reduce_command, arguments, flags, reduce.request, &reduce.options, &outcome))
        return outcome;
    g_autoptr(json_t) reduction = NULL;
    Problem *problem = start(&reduce, &reduction);
    problem = problem ? problem : reduction_follow(reduce.options.connection, &reduction);
    return problem ? options_fail(&reduce.options, problem) : conclude(&reduce, reduction);
}

const Command reduce_command = {
    .name = "reduce",
    .operands = "FILE | --crash ID",
    .summary = "Shrink a crash, a miscompile or an error to a few lines of IR or MIR and the fewest passes",
    .examples = "  irmill reduce --passes 'default<O2>' --cpu sm_90 --emit ptx kernel.ll -o small.ll\n"
                "  irmill reduce --crash ID -o small.ll --bundle small.tar.gz\n"
                "  irmill reduce --miscompile --passes 'default<O2>' program.ll -o small.ll\n"
                "  irmill reduce --error 'local memory .* exceeds limit' --emit asm kernel.ll -o small.ll\n",
    .actions = FOR_CHECK,
    .run = run,
};
