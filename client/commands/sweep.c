/* irmill sweep: one module, many variants, and a table of what each costs. */
#include "client/files.h"
#include "client/inputs.h"
#include "client/options.h"
#include "client/progress.h"
#include "client/report.h"
#include "client/sweep/axes.h"
#include "client/sweep/defaults.h"
#include "client/sweep/table.h"
#include "client/terminal.h"
#include "client/variants.h"
#include "support/nearest.h"

typedef struct {
    Options options;
    Request *shared;
    GStrv vary;
    char *order, *kernel;
    gboolean as_csv;
    Blob *module;
    GPtrArray *axes, *requests;
    Table *table;
    Progress progress;
    GHashTable *told;    /* the complaints that have been printed */
    GHashTable *kernels; /* every kernel's name */
    Outcome worst;
} Sweep;

static void sweep_clear(Sweep *sweep) {
    options_clear(&sweep->options);
    request_free(sweep->shared);
    g_strfreev(sweep->vary);
    g_free(sweep->order);
    g_free(sweep->kernel);
    blob_unref(sweep->module);
    g_clear_pointer(&sweep->table, table_free);
    g_clear_pointer(&sweep->axes, g_ptr_array_unref);
    g_ptr_array_unref(sweep->requests);
    g_hash_table_unref(sweep->told);
    g_hash_table_unref(sweep->kernels);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sweep, sweep_clear)

static Problem *check_flags(const Sweep *sweep) {
    char **operands = sweep->options.operands;
    if (!operands || operands[1])
        return problem_new(0, "usage", "name one module, or - to read standard input");
    if (!sweep->vary)
        return problem_new(0, "usage", "say what to vary, as in --vary cpu=gfx90a,gfx942");
    if (sweep->options.json && (sweep->as_csv || sweep->order || sweep->kernel))
        return problem_new(0, "usage", "--json prints no table, so it takes no --csv, --sort or --kernel");
    if (sweep->order && !g_strv_contains(table_orders, sweep->order))
        return problem_with_hint(problem_new(0, "usage", "cannot sort by '%s'", sweep->order),
                                 nearest_hint_among(sweep->order, table_orders));
    return NULL;
}

static Problem *make_requests(Sweep *sweep) {
    const char *input = sweep->options.operands[0];
    bool chooses_emit = sweep->shared->emit == EMIT_NONE;
    sweep->shared->emit = chooses_emit ? EMIT_IR : sweep->shared->emit;
    Problem *problem = axes_parse(sweep->vary, sweep->shared, &sweep->axes);
    problem = problem ? problem : files_read(input, &sweep->module);
    for (size_t i = 0; !problem && i < axes_count_variants(sweep->axes); i++) {
        Request *request = request_copy(sweep->shared);
        g_ptr_array_add(sweep->requests, request);
        problem = axes_apply(sweep->axes, i, request);
        problem = problem ? problem : inputs_name_request(request, input);
    }
    if (problem)
        return problem;
    const SweepGaps gaps = {.lacks_emit = chooses_emit && !axes_vary(sweep->axes, "emit"),
                            .varies_cpu =
                                axes_vary(sweep->axes, "cpu") && !axes_vary(sweep->axes, "retarget")};
    return defaults_apply(sweep->options.connection, sweep->requests, sweep->module, gaps);
}

/* Many variants say the same, so this is true only the first time that it sees `complaint`, which it takes.
 */
static bool begin_telling(Sweep *sweep, size_t variant, json_t *complaint) {
    bool is_new = g_hash_table_add(sweep->told, json_to_text(complaint));
    json_decref(complaint);
    g_autofree char *label = axes_label(sweep->axes, variant);
    if (is_new)
        terminal_print(stderr, "With %s:\n", label);
    return is_new;
}

static Outcome tell_refusal(Sweep *sweep, size_t variant, Problem *refusal) {
    if (begin_telling(sweep, variant, problem_to_json(refusal)))
        return report_problem(refusal);
    problem_free(refusal);
    return OUTCOME_OK;
}

static Outcome tell_result(Sweep *sweep, size_t variant, json_t *details) {
    const Request *request = sweep->requests->pdata[variant];
    Status status = STATUS_ERROR;
    status_from_name(json_get_text(details, "status"), &status);
    json_t *diagnostics = json_object_get(details, "diagnostics"), *crash = json_object_get(details, "crash");
    const char *printed = json_text_or_empty(details, "stderr");
    if ((status == STATUS_OK && !json_array_size(diagnostics) && !*printed) ||
        !begin_telling(
            sweep, variant,
            json_pack("[i O? s s?]", status, diagnostics, printed, json_get_text(crash, "signature"))))
        return OUTCOME_OK;
    g_autoptr(Result) result = result_new(status, request->emit);
    json_object_update(result->details, details);
    json_object_del(result->details, "reports");
    return report_result(result, request_module_name(request), sweep->module, &request->files);
}

static void add_rows(Sweep *sweep, size_t variant, const json_t *result) {
    const json_t *kernels = json_object_get(json_object_get(result, "reports"), "kernels");
    for (size_t i = 0; i < json_array_size(kernels); i++) {
        const json_t *kernel = json_array_get(kernels, i);
        const char *name = json_text_or_empty(kernel, "name");
        g_hash_table_add(sweep->kernels, g_strdup(name));
        if (!sweep->kernel || g_str_equal(name, sweep->kernel))
            table_add(sweep->table, variant, result, kernel);
    }
    if (!json_array_size(kernels))
        table_add(sweep->table, variant, result, NULL);
}

static void print_json_line(const Sweep *sweep, size_t variant, json_t *result, const Problem *refusal) {
    json_t *values = json_object();
    for (guint i = 0; i < sweep->axes->len; i++)
        json_object_set_new(values, ((Axis *)sweep->axes->pdata[i])->name,
                            json_text(axes_value(sweep->axes, variant, i)));
    g_autoptr(json_t) line = json_pack("{so}", "variant", values);
    json_object_update_new(line, refusal ? problem_to_json(refusal) : json_incref(result));
    options_print_json(line);
    fflush(stdout);
}

static void take_outcome(size_t variant, json_t *result, Problem *refusal, void *data) {
    Sweep *sweep = data;
    progress_erase(&sweep->progress);
    if (sweep->options.json)
        print_json_line(sweep, variant, result, refusal);
    else
        add_rows(sweep, variant, result);
    Outcome outcome = refusal ? tell_refusal(sweep, variant, refusal) : tell_result(sweep, variant, result);
    sweep->worst = MAX(sweep->worst, outcome);
    sweep->progress.done++;
    sweep->progress.cached += json_is_true(json_object_get(result, "cached"));
    sweep->progress.failed += g_strcmp0(json_get_text(result, "status"), "ok") != 0;
    progress_draw(&sweep->progress);
}

static Problem *check_kernel_was_seen(const Sweep *sweep) {
    if (!sweep->kernel || sweep->progress.failed == sweep->progress.done ||
        g_hash_table_contains(sweep->kernels, sweep->kernel))
        return NULL;
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(sweep->kernels, NULL);
    return problem_with_hint(problem_new(0, "usage", "no variant reports a kernel '%s'", sweep->kernel),
                             nearest_hint_among(sweep->kernel, names));
}

static Outcome compile_variants(Sweep *sweep) {
    gint64 began = g_get_monotonic_time();
    sweep->table = table_new(sweep->axes, sweep->order);
    sweep->progress = progress_start(sweep->requests->len, true);
    const Progress *progress = &sweep->progress;
    Problem *problem =
        variants_run(sweep->options.connection, sweep->requests, sweep->module, take_outcome, sweep);
    progress_erase(progress);
    if (!sweep->options.json)
        table_print(sweep->table, sweep->as_csv);
    fflush(stdout);
    fprintf(stderr, "irmill: %zu succeeded, %zu failed", progress->done - progress->failed, progress->failed);
    if (progress->done < progress->items)
        fprintf(stderr, ", %zu not answered", progress->items - progress->done);
    fprintf(stderr, "; %zu from the cache; %.1f s\n", progress->cached,
            (double)(g_get_monotonic_time() - began) / G_TIME_SPAN_SECOND);
    problem = problem ? problem : check_kernel_was_seen(sweep);
    Outcome outcome = problem ? options_fail(&sweep->options, problem) : OUTCOME_OK;
    return MAX(outcome, sweep->worst);
}

static Outcome run(char **arguments) {
    g_auto(Sweep) sweep = {.shared = request_new(),
                           .requests = g_ptr_array_new_with_free_func((GDestroyNotify)request_free),
                           .told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                           .kernels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    const GOptionEntry flags[] = {
        {"vary", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &sweep.vary,
         "Try each of these values of an option, of attribute:NAME or of LLVM's option:NAME; may be repeated",
         "NAME=A,B"},
        {"sort", 0, 0, G_OPTION_ARG_FILENAME, &sweep.order,
         "Put the best rows first, by: registers, spills, occupancy, size", "FIGURE"},
        {"kernel", 0, 0, G_OPTION_ARG_FILENAME, &sweep.kernel, "Show only this kernel", "NAME"},
        {"csv", 0, 0, G_OPTION_ARG_NONE, &sweep.as_csv, "Print the table as CSV", NULL},
        {0}};
    /* It gives nothing to compare, so it can stand for no --emit. */
    sweep.shared->emit = EMIT_NONE;
    Outcome outcome;
    if (!options_parse(&sweep_command, arguments, flags, sweep.shared, &sweep.options, &outcome))
        return outcome;
    Problem *problem = check_flags(&sweep);
    problem = problem ? problem : make_requests(&sweep);
    return problem ? options_fail(&sweep.options, problem) : compile_variants(&sweep);
}

const Command sweep_command = {
    .name = "sweep",
    .operands = "--vary NAME=A,B... FILE",
    .summary = "Compile one module in many ways, and compare its kernels' registers, spills and size",
    .examples = "  irmill sweep k.ll --vary cpu=gfx90a,gfx942 --vary 'passes=default<O2>,default<O3>'\n"
                "  irmill sweep k.ll --cpu sm_90 --vary attribute:nvvm.maxnreg=32,64,128 --sort spills\n"
                "  irmill sweep k.ll --vary 'attribute:amdgpu-waves-per-eu=[1,2],[4,8]' --csv > k.csv\n",
    .run = run,
};
