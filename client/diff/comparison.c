#include "client/diff/comparison.h"

#include "client/diff/text_diff.h"
#include "client/job.h"
#include "client/terminal.h"

/* What one toolchain gave: a result, or a refusal of something that it alone may lack, such as a CPU. */
typedef struct {
    Request *request;
    Result *result;
    Problem *refusal;
} Side;

typedef struct {
    Side of[2];
} Sides;

static void sides_clear(Sides *sides) {
    for (Side *side = sides->of; side < sides->of + 2; side++) {
        request_free(side->request);
        result_unref(side->result);
        problem_free(side->refusal);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sides, sides_clear)

void comparison_clear(Comparison *comparison) {
    json_decref(comparison->facts);
    if (comparison->text)
        g_string_free(comparison->text, true);
}

static Problem *run_side(Connection *connection, const Request *request, const char *llvm, Blob *module,
                         Side *side) {
    side->request = request_copy(request);
    Problem *problem = request_set_from_text(side->request, "llvm", llvm);
    problem = problem ? problem : job_run_in_full(connection, side->request, module, &side->result);
    if (problem && problem->http_status == 400)
        side->refusal = g_steal_pointer(&problem);
    return problem;
}

static bool has_succeeded(const Side *side) {
    return side->result && side->result->status == STATUS_OK;
}

static json_t *facts_of(const Side *side, const json_t *toolchain) {
    const Result *result = side->result;
    json_t *facts = json_pack("{sO? sO? ss}", "llvm", json_object_get(toolchain, "llvm"), "llvm_version",
                              json_object_get(toolchain, "llvm_version"), "status",
                              result ? status_names[result->status] : "refused");
    const Crash crash = result_crash(result);
    json_set_text(facts, "message", result ? result_first_error(result).message : side->refusal->message);
    json_set_text(facts, "message", crash.message);
    json_set_text(facts, "signature", crash.signature);
    json_set_text(facts, "pass", crash.pass);
    json_set_text(facts, "crash", crash.url ? crash.id : NULL);
    if (has_succeeded(side))
        json_object_update_new(facts, json_pack("{sI ss}", "size", (json_int_t)blob_size(result->output),
                                                "sha256", blob_digest(result->output)->hex));
    return facts;
}

/* An object from each kernel's name to its resources. */
static json_t *kernels_of(const Side *side) {
    json_t *kernels = json_object(), *kernel;
    const json_t *list = json_object_get(json_object_get(side->result->details, "reports"), "kernels");
    for (size_t i = 0; (kernel = json_array_get(list, i)); i++)
        if (json_is_object(json_object_get(kernel, "resources")))
            json_object_set(kernels, json_text_or_empty(kernel, "name"),
                            json_object_get(kernel, "resources"));
    return kernels;
}

static json_t *changed_resources(const Sides *sides) {
    g_autoptr(json_t) before = kernels_of(&sides->of[0]), after = kernels_of(&sides->of[1]),
                      all = json_deep_copy(before);
    json_object_update_recursive(all, after);
    json_t *changes = json_array(), *resources, *unused;
    const char *kernel, *resource;
    json_object_foreach (all, kernel, resources)
        json_object_foreach (resources, resource, unused) {
            json_t *old = json_object_get(json_object_get(before, kernel), resource),
                   *new = json_object_get(json_object_get(after, kernel), resource);
            if (!json_equal(old, new))
                json_array_append_new(changes, json_pack("{ss ss s[O?O?]}", "kernel", kernel, "resource",
                                                         resource, "values", old, new));
        }
    return changes;
}

static Problem *add_text(const Sides *sides, const char *what, const Blob *old, const Blob *new,
                         GString *text) {
    const char *name = request_module_name(sides->of[0].request);
    g_autofree char *first = g_strdup_printf("%s (LLVM %s%s)", name, sides->of[0].request->llvm, what),
                    *second = g_strdup_printf("%s (LLVM %s%s)", name, sides->of[1].request->llvm, what);
    g_autoptr(Blob) difference = NULL;
    Problem *problem = text_diff((const char *[]){first, second}, (const Blob *[]){old, new}, &difference);
    if (difference)
        g_string_append_len(text, blob_bytes(difference), (gssize)blob_size(difference));
    return problem;
}

/* An output that is not text is compiled once more, to the text that stands for it. */
static Problem *add_output_text(Connection *connection, const Sides *sides, Blob *module, GString *text) {
    Request readable = *sides->of[0].request;
    if (emit_is_text(readable.emit))
        return add_text(sides, "", sides->of[0].result->output, sides->of[1].result->output, text);
    if (readable.emit == EMIT_FATBIN)
        return NULL; /* no one text stands for several GPUs */
    readable.emit = readable.emit == EMIT_BITCODE ? EMIT_IR
                    : readable.emit == EMIT_CUBIN ? EMIT_PTX
                                                  : EMIT_ASM;
    g_auto(Sides) again = {0};
    for (int i = 0; i < 2; i++) {
        Problem *problem = run_side(connection, &readable, sides->of[i].request->llvm, module, &again.of[i]);
        if (problem || !has_succeeded(&again.of[i]))
            return problem;
    }
    return add_text(&again, readable.emit == EMIT_IR ? ", as IR" : ", as assembly",
                    again.of[0].result->output, again.of[1].result->output, text);
}

/* What a result has besides its output, as text. `member` names it in the reply. */
typedef char *SideText(const Result *result, const char *member);

static char *printed_text(const Result *result, const char *member) {
    return g_strdup(json_text_or_empty(result->details, member));
}

static char *diagnostics_text(const Result *result, G_GNUC_UNUSED const char *member) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < result_diagnostic_count(result); i++) {
        const Diagnostic item = result_diagnostic(result, i);
        if (item.line)
            g_string_append_printf(text, "%s:%zu:%zu: ", item.file ? item.file : "", item.line, item.column);
        g_string_append_printf(text, "%s: ", severity_names[item.severity]);
        if (item.function)
            g_string_append_printf(text, "in %s: ", item.function);
        g_string_append_printf(text, "%s\n", item.message ? item.message : "");
    }
    return g_string_free(text, false);
}

static char *artifacts_text(const Result *result, G_GNUC_UNUSED const char *member) {
    GString *text = g_string_new(NULL);
    FOR_EACH_FILE (file, &result->artifacts)
        g_string_append_printf(text, "%s  %s\n", file->digest.hex, file->name);
    return g_string_free(text, false);
}

static Problem *compare_texts(const Sides *sides, const char *member, SideText *text_of,
                              Comparison *comparison) {
    g_autofree char *old = text_of(sides->of[0].result, member), *new = text_of(sides->of[1].result, member);
    if (g_str_equal(old, new))
        return NULL;
    json_array_append_new(json_object_get(comparison->facts, "differences"), json_string(member));
    g_autoptr(Blob) before = blob_copy(old, strlen(old)), after = blob_copy(new, strlen(new));
    g_autofree char *what = g_strconcat(", ", member, NULL);
    return comparison->text ? add_text(sides, what, before, after, comparison->text) : NULL;
}

static Problem *compare_successes(Connection *connection, const Sides *sides, Blob *module,
                                  Comparison *comparison) {
    json_t *differences = json_object_get(comparison->facts, "differences"),
           *changes = changed_resources(sides);
    json_object_set_new(comparison->facts, "resources", changes);
    Blob *old = sides->of[0].result->output, *new = sides->of[1].result->output;
    bool output_differs = !g_str_equal(blob_digest(old)->hex, blob_digest(new)->hex);
    if (blob_size(old) != blob_size(new))
        json_array_append_new(differences, json_string("size"));
    if (json_array_size(changes))
        json_array_append_new(differences, json_string("resources"));
    if (output_differs)
        json_array_append_new(differences, json_string("output"));
    GString *text = comparison->text;
    Problem *problem = output_differs && text ? add_output_text(connection, sides, module, text) : NULL;
    problem = problem ? problem : compare_texts(sides, "stdout", printed_text, comparison);
    problem = problem ? problem : compare_texts(sides, "stderr", printed_text, comparison);
    problem = problem ? problem : compare_texts(sides, "diagnostics", diagnostics_text, comparison);
    return problem ? problem : compare_texts(sides, "artifacts", artifacts_text, comparison);
}

static void compare_member(json_t *facts, const char *member) {
    const json_t *results = json_object_get(facts, "results");
    if (g_strcmp0(json_get_text(json_array_get(results, 0), member),
                  json_get_text(json_array_get(results, 1), member)) != 0)
        json_array_append_new(json_object_get(facts, "differences"), json_string(member));
}

static void judge(const Sides *sides, Comparison *comparison) {
    bool has_success = has_succeeded(&sides->of[0]) || has_succeeded(&sides->of[1]);
    bool differs = json_array_size(json_object_get(comparison->facts, "differences"));
    json_set_text(comparison->facts, "verdict", !has_success ? "both_fail" : differs ? "different" : "same");
    comparison->outcome = !has_success ? OUTCOME_REFUSED : differs ? OUTCOME_DIFFERENT : OUTCOME_OK;
    if (result_crash(sides->of[0].result).signature || result_crash(sides->of[1].result).signature)
        comparison->outcome = OUTCOME_COMPILER_FAILED;
}

Problem *comparison_make(Connection *connection, const json_t *toolchains, const Request *request,
                         Blob *module, bool with_text, Comparison *comparison) {
    g_auto(Sides) sides = {0};
    g_autoptr(json_t) results = json_array();
    for (size_t i = 0; i < 2; i++) {
        const json_t *toolchain = json_array_get(toolchains, i);
        Problem *problem =
            run_side(connection, request, json_text_or_empty(toolchain, "llvm"), module, &sides.of[i]);
        if (problem)
            return problem;
        json_array_append_new(results, facts_of(&sides.of[i], toolchain));
    }
    comparison->facts = json_pack("{sn s[] sO}", "verdict", "differences", "results", results);
    comparison->text = with_text ? g_string_new(NULL) : NULL;
    compare_member(comparison->facts, "status");
    if (result_crash(sides.of[0].result).signature && result_crash(sides.of[1].result).signature)
        compare_member(comparison->facts, "signature");
    Problem *problem = has_succeeded(&sides.of[0]) && has_succeeded(&sides.of[1])
                           ? compare_successes(connection, &sides, module, comparison)
                           : NULL;
    judge(&sides, comparison);
    return problem;
}

static void print_status(const json_t *side) {
    const char *pass = json_get_text(side, "pass"), *message = json_get_text(side, "message");
    terminal_print(stdout, "  LLVM %-5s %s", json_text_or_empty(side, "llvm"),
                   json_text_or_empty(side, "status"));
    if (json_object_get(side, "size"))
        printf(", %lld bytes", json_integer_value(json_object_get(side, "size")));
    if (pass)
        terminal_print(stdout, " in %s", pass);
    if (message)
        terminal_print(stdout, ": %.*s", (int)strcspn(message, "\n"), message);
    if (json_get_text(side, "crash"))
        terminal_print(stdout, " (crash %s)", json_get_text(side, "crash"));
    putchar('\n');
}

static void print_sizes(const json_t *results) {
    json_int_t old = json_integer_value(json_object_get(json_array_get(results, 0), "size")),
               new = json_integer_value(json_object_get(json_array_get(results, 1), "size"));
    if (old && new &&old != new)
        printf("  size       %+lld bytes (%+.1f%%)\n", new - old, 100.0 * (double)(new - old) / (double)old);
}

static void print_differences(const json_t *names) {
    for (size_t i = 0; i < json_array_size(names); i++)
        printf("%s%s", i ? ", " : "  differs in ", json_string_value(json_array_get(names, i)));
    if (json_array_size(names))
        putchar('\n');
}

void comparison_print(const Comparison *comparison, const char *input) {
    const json_t *results = json_object_get(comparison->facts, "results"), *change;
    g_autofree char *verdict = g_strdelimit(g_strdup(json_get_text(comparison->facts, "verdict")), "_", ' ');
    terminal_print_styled(stdout, STYLE_BOLD, "%s: %s\n", input, verdict);
    if (comparison->outcome == OUTCOME_OK)
        return;
    print_status(json_array_get(results, 0));
    print_status(json_array_get(results, 1));
    print_sizes(results);
    print_differences(json_object_get(comparison->facts, "differences"));
    for (size_t i = 0; (change = json_array_get(json_object_get(comparison->facts, "resources"), i)); i++) {
        const json_t *old = json_array_get(json_object_get(change, "values"), 0),
                     *new = json_array_get(json_object_get(change, "values"), 1);
        g_autofree char *before = json_is_null(old) ? g_strdup("none") : json_to_text(old),
                        *after = json_is_null(new) ? g_strdup("none") : json_to_text(new);
        terminal_print(stdout, "  kernel     %s: %s %s -> %s\n", json_text_or_empty(change, "kernel"),
                       json_text_or_empty(change, "resource"), before, after);
    }
    if (comparison->text)
        terminal_write_data(comparison->text->str, comparison->text->len);
}
