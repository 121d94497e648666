/* irmill compile: modules in, outputs and diagnostics out. */
#include "client/batch.h"
#include "client/files.h"
#include "client/job.h"
#include "client/key_text.h"
#include "client/options.h"
#include "client/report.h"
#include "client/terminal.h"
#include "client/trace.h"

#include <errno.h>
#include <unistd.h>

enum { MOST_THREADS = 256 };

/* Each input is compiled for each CPU: item i is input i / cpu_count, for CPU i % cpu_count. */
typedef struct {
    Options options;
    Request *request;
    char *output, *out_dir;
    int threads;
    gboolean explain_key;
    GStrv cpus; /* NULL unless there are several */
    size_t cpu_count, items;
    Blob *standard_input; /* which can be read only once */
} Compile;

static void compile_clear(Compile *compile) {
    options_clear(&compile->options);
    request_free(compile->request);
    g_free(compile->output);
    g_free(compile->out_dir);
    g_strfreev(compile->cpus);
    blob_unref(compile->standard_input);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Compile, compile_clear)

static const char *input_of(const Compile *compile, size_t item) {
    return compile->options.operands[item / compile->cpu_count];
}

static const char *cpu_of(const Compile *compile, size_t item) {
    return compile->cpus ? compile->cpus[item % compile->cpu_count] : NULL;
}

static const char *extension_of(Emit emit) {
    static const char *const short_forms[] = {
        [EMIT_IR] = "ll", [EMIT_BITCODE] = "bc", [EMIT_ASM] = "s", [EMIT_OBJ] = "o"};
    return emit < G_N_ELEMENTS(short_forms) ? short_forms[emit] : emit_names[emit];
}

/* k.hsaco becomes k.gfx90a.hsaco. */
static char *with_cpu(const char *path, const char *cpu) {
    const char *name = strrchr(path, '/'), *dot = strrchr(name ? name : path, '.');
    int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    return cpu ? g_strdup_printf("%.*s.%s%s", stem, path, cpu, path + stem) : g_strdup(path);
}

/* Where an item's output goes. NULL for nowhere. */
static char *destination_of(const Compile *compile, size_t item) {
    if (compile->request->emit == EMIT_NONE || compile->explain_key)
        return NULL;
    if (!compile->out_dir) {
        if (compile->output && !files_is_standard(compile->output) &&
            strcmp(compile->output, "/dev/stdout") != 0)
            return with_cpu(compile->output, cpu_of(compile, item));
        return compile->options.json ? NULL : g_strdup("-");
    }
    const char *input = input_of(compile, item);
    g_autofree char *stem = g_path_get_basename(files_is_standard(input) ? "stdin" : input);
    if (g_str_has_suffix(stem, ".ll") || g_str_has_suffix(stem, ".bc"))
        *strrchr(stem, '.') = '\0';
    g_autofree char *name = g_strconcat(stem, ".", extension_of(compile->request->emit), NULL);
    g_autofree char *path = g_build_filename(compile->out_dir, name, NULL);
    return with_cpu(path, cpu_of(compile, item));
}

static Problem *usage(const char *message, const char *hint) {
    return problem_with_hint(problem_new(0, "usage", "%s", message), g_strdup(hint));
}

/* Nothing may be lost to a name that the client chose. */
static Problem *prepare_out_dir(const Compile *compile) {
    g_autoptr(GHashTable) inputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t item = 0; item < compile->items; item++) {
        g_autofree char *path = destination_of(compile, item);
        if (!path)
            return NULL;
        const char *input = input_of(compile, item), *other = g_hash_table_lookup(inputs, path);
        if (other)
            return problem_new(0, "usage", "'%s' and '%s' would both be written to '%s'", other, input, path);
        if (files_are_same(input, path))
            return problem_new(0, "usage", "'%s' would be overwritten by its own output", input);
        g_hash_table_insert(inputs, g_steal_pointer(&path), (char *)input);
    }
    if (g_mkdir_with_parents(compile->out_dir, 0777) != 0)
        return problem_new(0, "unwritable", "cannot create '%s': %s", compile->out_dir, g_strerror(errno));
    return NULL;
}

/* People expect -o a.o to make an object, as it does for a compiler. */
static void warn_of_misleading_name(const char *path) {
    const char *dot = strrchr(path, '.');
    for (Emit emit = EMIT_BITCODE; dot && emit < EMIT_NONE; emit++)
        if (g_str_equal(dot + 1, extension_of(emit)))
            terminal_print(stderr, "irmill: warning: '%s' gets IR as text; did you mean --emit %s?\n", path,
                           emit_names[emit]);
}

static Problem *prepare_outputs(Compile *compile) {
    if (compile->out_dir)
        return compile->output ? usage("-o and --out-dir exclude each other", NULL)
                               : prepare_out_dir(compile);
    compile->threads = 1; /* what goes to standard output stays in order */
    g_autofree char *path = destination_of(compile, 0);
    if (!path)
        return NULL;
    bool is_binary = !emit_is_text(compile->request->emit), is_standard = files_is_standard(path);
    if (is_standard ? is_binary && compile->items > 1 : compile->options.operands[1] != NULL)
        return usage("several inputs need several output files", "name a folder with --out-dir");
    if (is_binary && is_standard && isatty(STDOUT_FILENO))
        return usage("the output is binary, and would garble the terminal",
                     "name a file with -o, or use a pipe");
    const char *input = input_of(compile, 0);
    if (!is_standard && emit_runs_codegen(compile->request->emit) &&
        g_file_test(path, G_FILE_TEST_IS_REGULAR) && files_are_same(input, path))
        return problem_new(0, "usage", "'%s' would be overwritten by its own output", input);
    if (compile->request->emit == EMIT_IR)
        warn_of_misleading_name(path);
    return NULL;
}

static Problem *prepare_cpus(Compile *compile) {
    const char *cpu = compile->request->cpu;
    compile->cpus = cpu && strchr(cpu, ',') ? g_strsplit(cpu, ",", -1) : NULL;
    compile->cpu_count = compile->cpus ? g_strv_length(compile->cpus) : 1;
    for (char **each = compile->cpus; each && *each; each++)
        if (!*g_strstrip(*each) || strchr(*each, '/'))
            return usage("--cpu takes names between commas, such as gfx90a,gfx942", NULL);
    return NULL;
}

static Problem *prepare(Compile *compile) {
    Options *options = &compile->options;
    if (compile->request->trace && compile->request->cache == CACHE_BYPASS && !options->json)
        return usage("--trace reads its diffs from the server's cache",
                     "use --cache refresh instead of bypass");
    if (compile->threads < 1 || compile->threads > MOST_THREADS)
        return problem_new(0, "usage", "-j must be from 1 to %d", MOST_THREADS);
    if (!options->operands && isatty(STDIN_FILENO))
        return usage("no input files", "name a file, or - to read standard input");
    if (!options->operands)
        options->operands = g_strdupv((char *[]){"-", NULL});
    Problem *problem = prepare_cpus(compile);
    compile->items = g_strv_length(options->operands) * compile->cpu_count;
    problem = problem ? problem : prepare_outputs(compile);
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

static Problem *name_after_file(Request *request, const char *input) {
    if (request->name || files_is_standard(input))
        return NULL;
    g_autofree char *name = g_utf8_make_valid(input, -1);
    return request_set_from_text(request, "name", name);
}

static Problem *read_item(const Compile *compile, size_t item, Request *request, Blob **module) {
    const char *input = input_of(compile, item), *cpu = cpu_of(compile, item);
    Problem *problem = cpu ? request_set_from_text(request, "cpu", cpu) : NULL;
    if (files_is_standard(input))
        *module = blob_ref(compile->standard_input);
    else
        problem = problem ? problem : files_read(input, module);
    return problem ? problem : name_after_file(request, input);
}

static Outcome deliver(const Compile *compile, Connection *connection, size_t item, const Request *request,
                       const Blob *module, const Result *result) {
    const Options *options = &compile->options;
    g_autofree char *destination = destination_of(compile, item);
    Problem *problem = request->trace && !options->json ? trace_print(connection, result, stderr) : NULL;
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

/* Diagnostics name their file; a refusal, a CPU and a table of kernels need a heading. */
static void print_heading(const Compile *compile, size_t item, const Problem *problem, const Result *result) {
    const json_t *details = result ? result->details : NULL;
    bool has_table = json_array_size(json_object_get(json_object_get(details, "reports"), "kernels"));
    bool has_diagnostics =
        json_array_size(json_object_get(details, "diagnostics")) || json_object_get(details, "crash");
    const char *cpu = cpu_of(compile, item);
    if (compile->items > 1 && ((problem && problem->http_status) || has_table || (cpu && has_diagnostics)))
        terminal_print(stderr, "In %s%s%s:\n", input_of(compile, item), cpu ? ", for " : "", cpu ? cpu : "");
}

static Outcome compile_item(Batch *batch, Connection *connection, size_t item, void *data) {
    const Compile *compile = data;
    g_autoptr(Request) request = request_copy(compile->request);
    g_autoptr(Blob) module = NULL;
    g_autoptr(Result) result = NULL;
    g_autoptr(json_t) explanation = NULL;
    Problem *problem = read_item(compile, item, request, &module);
    if (!problem && compile->explain_key)
        problem = job_explain_key(connection, request, module, &explanation);
    else if (!problem)
        problem = (compile->options.json ? job_run_in_full : job_run)(connection, request, module, &result);
    batch_begin_report(batch, result && json_is_true(json_object_get(result->details, "cached")));
    print_heading(compile, item, problem, result);
    if (problem)
        return options_fail(&compile->options, problem);
    if (result)
        return deliver(compile, connection, item, request, module, result);
    if (compile->options.json)
        options_print_json(explanation);
    else
        key_text_print(stdout, explanation);
    return OUTCOME_OK;
}

static Outcome run(char **arguments) {
    g_auto(Compile) compile = {.request = request_new(), .threads = 1};
    const GOptionEntry flags[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &compile.output,
         "Write the output here, not to standard output", "FILE"},
        {"out-dir", 0, 0, G_OPTION_ARG_FILENAME, &compile.out_dir,
         "Write each output into this folder, named after its input", "DIR"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &compile.threads, "With --out-dir, compile so many at once", "N"},
        {"explain-key", 0, 0, G_OPTION_ARG_NONE, &compile.explain_key,
         "Show what goes into the cache key, and compile nothing", NULL},
        {0}};
    Outcome outcome;
    if (!options_parse(&compile_command, arguments, flags, compile.request, &compile.options, &outcome))
        return outcome;
    Problem *problem = prepare(&compile);
    if (problem)
        return options_fail(&compile.options, problem);
    BatchPlan plan = {compile.items, (unsigned)compile.threads, compile.out_dir && compile.items > 1,
                      compile_item, &compile};
    return batch_run(&plan, compile.options.connection);
}

const Command compile_command = {
    .name = "compile",
    .operands = "[FILE]...",
    .summary = "Run passes and code generation on LLVM IR, from files or standard input",
    .examples = "  irmill compile --passes 'default<O2>' a.ll\n"
                "  irmill compile --emit ptx --cpu sm_90 kernel.bc -o kernel.ptx\n"
                "  irmill compile --emit hsaco --cpu gfx90a,gfx942 kernel.ll -o kernel.hsaco\n"
                "  irmill compile -j 8 --emit obj --out-dir objects *.ll\n"
                "  clang -S -emit-llvm -o - a.c | irmill compile --emit asm\n",
    .run = run,
};
