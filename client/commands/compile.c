/* irmill compile: modules in, outputs and diagnostics out. */
#include "client/files.h"
#include "client/job.h"
#include "client/options.h"
#include "client/report.h"
#include "client/terminal.h"
#include "client/trace.h"

#include <errno.h>
#include <unistd.h>

typedef struct {
    Options options;
    Request *request;
    char *output, *out_dir;
} Compile;

static void compile_clear(Compile *compile) {
    options_clear(&compile->options);
    request_free(compile->request);
    g_free(compile->output);
    g_free(compile->out_dir);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Compile, compile_clear)

static const char *extension_of(Emit emit) {
    static const char *const short_forms[] = {
        [EMIT_IR] = "ll", [EMIT_BITCODE] = "bc", [EMIT_ASM] = "s", [EMIT_OBJ] = "o"};
    return emit < G_N_ELEMENTS(short_forms) ? short_forms[emit] : emit_names[emit];
}

/* Where the output of `input` goes. NULL for nowhere. */
static char *destination_of(const Compile *compile, const char *input) {
    if (compile->request->emit == EMIT_NONE)
        return NULL;
    if (!compile->out_dir) {
        const char *path =
            compile->output && strcmp(compile->output, "/dev/stdout") != 0 ? compile->output : "-";
        return files_is_standard(path) && compile->options.json ? NULL : g_strdup(path);
    }
    g_autofree char *stem = g_path_get_basename(files_is_standard(input) ? "stdin" : input);
    if (g_str_has_suffix(stem, ".ll") || g_str_has_suffix(stem, ".bc"))
        *strrchr(stem, '.') = '\0';
    g_autofree char *name = g_strconcat(stem, ".", extension_of(compile->request->emit), NULL);
    return g_build_filename(compile->out_dir, name, NULL);
}

static Problem *usage(const char *message, const char *hint) {
    return problem_with_hint(problem_new(0, "usage", "%s", message), g_strdup(hint));
}

/* Nothing may be lost to a name that the client chose. */
static Problem *prepare_out_dir(const Compile *compile) {
    g_autoptr(GHashTable) inputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **input = compile->options.operands; *input; input++) {
        g_autofree char *path = destination_of(compile, *input);
        if (!path)
            return NULL;
        const char *other = g_hash_table_lookup(inputs, path);
        if (other)
            return problem_new(0, "usage", "'%s' and '%s' would both be written to '%s'", other, *input,
                               path);
        if (files_are_same(*input, path))
            return problem_new(0, "usage", "'%s' would be overwritten by its own output", *input);
        g_hash_table_insert(inputs, g_steal_pointer(&path), *input);
    }
    if (g_mkdir_with_parents(compile->out_dir, 0777) != 0)
        return problem_new(0, "unwritable", "cannot create '%s': %s", compile->out_dir, g_strerror(errno));
    return NULL;
}

static Problem *prepare(Compile *compile) {
    if (compile->request->trace && compile->request->cache == CACHE_BYPASS && !compile->options.json)
        return usage("--trace reads its diffs from the server's cache",
                     "use --cache refresh instead of bypass");
    if (!compile->options.operands) {
        if (isatty(STDIN_FILENO))
            return usage("no input files", "name a file, or - to read standard input");
        compile->options.operands = g_strdupv((char *[]){"-", NULL});
    }
    if (compile->out_dir)
        return compile->output ? usage("-o and --out-dir exclude each other", NULL)
                               : prepare_out_dir(compile);
    g_autofree char *path = destination_of(compile, compile->options.operands[0]);
    if (!path)
        return NULL;
    bool is_binary = !emit_is_text(compile->request->emit);
    if (compile->options.operands[1] && (is_binary || !files_is_standard(path)))
        return usage("several inputs need several output files", "name a folder with --out-dir");
    if (is_binary && files_is_standard(path) && isatty(STDOUT_FILENO))
        return usage("the output is binary, and would garble the terminal",
                     "name a file with -o, or use a pipe");
    return NULL;
}

/* What the job printed to its stdout must not get mixed into an output or JSON. */
static void print_job_stdout(const Result *result, bool stdout_is_taken) {
    const char *text = json_get_text(result->details, "stdout");
    if (text && stdout_is_taken)
        terminal_print(stderr, "%s", text);
    else if (text)
        terminal_write_data(text, strlen(text));
}

static Problem *name_after_file(Request *request, const char *input) {
    if (request->name || files_is_standard(input))
        return NULL;
    g_autofree char *name = g_utf8_make_valid(input, -1);
    return request_set_from_text(request, "name", name);
}

static Outcome compile_file(const Compile *compile, const char *input) {
    const Options *options = &compile->options;
    g_autoptr(Request) request = request_copy(compile->request);
    g_autofree char *destination = destination_of(compile, input);
    g_autoptr(Blob) module = NULL;
    g_autoptr(Result) result = NULL;
    Problem *problem = files_read(input, &module);
    problem = problem ? problem : name_after_file(request, input);
    problem = problem ? problem : job_run(options->connection, request, module, &result);
    if (problem) {
        if (problem->http_status && options->operands[1])
            terminal_print(stderr, "In %s:\n", input);
        return options_fail(options, problem);
    }
    problem = request->trace && !options->json ? trace_print(options->connection, result, stderr) : NULL;
    Outcome of_trace = problem ? report_problem(problem) : OUTCOME_OK;
    Outcome outcome = report_result(result, request_module_name(request), module);
    print_job_stdout(result, options->json || (destination && files_is_standard(destination)));
    problem = result->output && destination ? files_write(destination, result->output) : NULL;
    if (problem)
        return options_fail(options, problem);
    if (options->json)
        options_print_json(result->details);
    return outcome == OUTCOME_OK ? of_trace : outcome;
}

static Outcome run(char **arguments) {
    g_auto(Compile) compile = {.request = request_new()};
    const GOptionEntry flags[] = {{"output", 'o', 0, G_OPTION_ARG_FILENAME, &compile.output,
                                   "Write the output here, not to standard output", "FILE"},
                                  {"out-dir", 0, 0, G_OPTION_ARG_FILENAME, &compile.out_dir,
                                   "Write each output into this folder, named after its input", "DIR"},
                                  {0}};
    Outcome worst;
    if (!options_parse(&compile_command, arguments, flags, compile.request, &compile.options, &worst))
        return worst;
    Problem *problem = prepare(&compile);
    if (problem)
        return options_fail(&compile.options, problem);
    for (char **input = compile.options.operands; *input && worst != OUTCOME_NO_ANSWER; input++) {
        Outcome outcome = compile_file(&compile, *input);
        worst = MAX(worst, outcome);
    }
    return worst;
}

const Command compile_command = {
    .name = "compile",
    .operands = "[FILE]...",
    .summary = "Run passes and code generation on LLVM IR, from files or standard input",
    .examples = "  irmill compile --passes 'default<O2>' a.ll\n"
                "  irmill compile --emit ptx --cpu sm_90 kernel.bc -o kernel.ptx\n"
                "  irmill compile --emit obj --out-dir objects *.ll\n"
                "  clang -S -emit-llvm -o - a.c | irmill compile --emit asm\n",
    .run = run,
};
