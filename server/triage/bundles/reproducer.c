#include "server/triage/bundles/reproducer.h"

#include "server/triage/bundles/stand_in.h"
#include "server/triage/pipeline_text.h"
#include "support/text.h"

/* The launcher's pass, which builds the pipeline that clang would. */
#define CLANG_PASS "clang<"

typedef struct {
    Runner runner;
    const CrashRecord *record;
    const json_t *crash;
    Reproducer *made;
} Making;

void reproducer_clear(Reproducer *reproducer) {
    g_free(reproducer->detail);
    request_free(reproducer->request);
    blob_unref(reproducer->module);
}

static bool starts_with(const Blob *module, const char *magic) {
    return blob_size(module) >= strlen(magic) && memcmp(blob_bytes(module), magic, strlen(magic)) == 0;
}

bool module_is_bitcode(const Blob *module) {
    return starts_with(module, "BC\xc0\xde") || starts_with(module, "\xde\xc0\x17\x0b");
}

static Blob *without_byte_order_mark(Blob *module) {
    size_t skipped = text_mark_size(blob_bytes(module), blob_size(module));
    return skipped ? blob_copy(blob_bytes(module) + skipped, blob_size(module) - skipped) : blob_ref(module);
}

static bool crash_says(const Making *making, const char *member, const char *value) {
    return g_strcmp0(json_get_text(making->crash, member), value) == 0;
}

static void conclude(Making *making, Verdict verdict, char *detail) {
    making->made->verdict = verdict;
    g_free(making->made->detail);
    making->made->detail = detail;
}

static void replace_text(char **field, char *text) {
    g_free(*field);
    *field = text;
}

/* Only irmill's passes have a summary in a toolchain's description. */
static bool is_own_pass(const Making *making, const char *pass) {
    const json_t *passes =
        making->runner.worker ? json_object_get(worker_description(making->runner.worker), "passes") : NULL;
    g_autofree char *name = pass ? g_strndup(pass, strcspn(pass, "<")) : NULL;
    for (size_t i = 0; i < json_array_size(passes); i++)
        if (g_strcmp0(json_get_text(json_array_get(passes, i), "name"), name) == 0)
            return json_get_text(json_array_get(passes, i), "summary") != NULL;
    return false;
}

static bool stock_lacks(const Making *making, const char *pass) {
    return g_str_has_prefix(pass, CLANG_PASS) || is_own_pass(making, pass);
}

static bool blames_own_pass(Making *making, const json_t *crash) {
    const char *pass = json_get_text(crash, "pass");
    if (!is_own_pass(making, pass))
        return false;
    conclude(making, VERDICT_OURS, g_strconcat("the pass ", pass, NULL));
    return true;
}

static json_t *crash_of(const Result *result) {
    return result ? json_object_get(result->details, "crash") : NULL;
}

/* The record's request, with what its job settled for itself spelt out. */
static Request *settled_request(const Making *making) {
    g_autoptr(json_t) fields = request_to_json(making->record->request);
    g_autoptr(json_t) options = json_array();
    json_t *target = json_object_get(making->crash, "target");
    json_array_extend(options, json_object_get(fields, "llvm_args"));
    json_array_extend(options, json_object_get(target, "llvm_args"));
    json_object_update(fields, target);
    json_object_set(fields, "llvm_args", options);
    json_object_del(fields, "trace");
    g_autoptr(Request) request = request_new();
    g_autoptr(Problem) fault = request_set_from_json(request, fields);
    return fault ? request_copy(making->record->request) : g_steal_pointer(&request);
}

static void make_stock_request(Making *making) {
    Request *request = making->made->request = settled_request(making);
    bool generates_code = emit_runs_codegen(request->emit);
    if (!request->passes && request->link && generates_code)
        request->passes = g_strdup(REQUEST_PASSES_AFTER_LINKING);
    making->made->runs_opt =
        request->passes || request->data_layout || request->aa_pipeline || !generates_code;
    if (making->made->runs_opt && !crash_says(making, "stage", "codegen") && generates_code)
        request->emit = EMIT_NONE;
    else if (generates_code)
        request->emit = emit_is_text(request->emit) ? EMIT_ASM : EMIT_OBJ;
    g_clear_pointer(&request->link, g_strfreev);
    g_clear_pointer(&request->ptx_version, g_free);
    request->code_object_version = 0;
    request->gpu_math = GPU_MATH_PRECISE;
    /* A drop-in's job does nothing that the tools do not, but it tells of some fatal errors as plain ones. */
    request->drop_in |= !crash_says(making, "kind", "fatal_error");
}

/* The number of leaves up to the last of irmill's passes among the first `end`. */
static size_t through_last_own_pass(const Making *making, const PipelineText *pipeline, size_t end) {
    while (end && !stock_lacks(making, pipeline_text_leaf(pipeline, end - 1)))
        end--;
    return end;
}

/* Links, and runs the first `count` leaves. */
static Result *run_prefix(Making *making, const PipelineText *pipeline, size_t count) {
    g_autoptr(Request) request = settled_request(making);
    replace_text(&request->passes, count ? pipeline_text_print_range(pipeline, 0, count) : NULL);
    request->emit = EMIT_BITCODE;
    request->verify_each |= crash_says(making, "kind", "invalid_ir"); /* so that the pass is named */
    return runner_run(&making->runner, request, making->record->module);
}

/* A crash in the middle of clang's pipeline cannot be cut out of it, but opt's of that level is much the
 * same. */
static void replace_clang_pipelines(Request *request) {
    if (!request->passes)
        return;
    g_autoptr(GRegex) pattern = g_regex_new("\\b" CLANG_PASS "(O.)[^>]*>", 0, 0, NULL);
    char *passes = g_regex_replace(pattern, request->passes, -1, 0, "default<\\1>", 0, NULL);
    if (passes)
        replace_text(&request->passes, passes);
}

/* Takes the module as it stands after the last of irmill's passes that the job got through. */
static void run_own_part(Making *making) {
    Reproducer *made = making->made;
    const Request *original = making->record->request;
    g_autoptr(PipelineText) pipeline =
        made->request->passes ? pipeline_text_parse(made->request->passes) : NULL;
    bool began = !crash_says(making, "stage", "parse") && !crash_says(making, "stage", "verify");
    size_t end = pipeline ? pipeline_text_leaf_count(pipeline) : 0;
    size_t cut = through_last_own_pass(making, pipeline, end);
    if (!began && cut)
        replace_text(&made->request->passes, g_strdup("verify"));
    while (began && (cut || original->link || original->code_object_version)) {
        g_autoptr(Result) result = run_prefix(making, pipeline, cut);
        if (!result || blames_own_pass(making, crash_of(result)))
            return;
        made->is_prepared = result->output != NULL;
        if (made->is_prepared) {
            blob_unref(made->module);
            made->module = blob_ref(result->output);
        }
        if (made->is_prepared || !cut)
            break;
        /* If the crash is inside clang's pipeline, that stays for opt to run. */
        end = g_str_has_prefix(pipeline_text_leaf(pipeline, cut - 1), CLANG_PASS) ? cut : cut - 1;
        cut = through_last_own_pass(making, pipeline, cut - 1);
    }
    if (began && pipeline && (cut || end < pipeline_text_leaf_count(pipeline))) {
        replace_text(&made->request->passes, pipeline_text_print_range(pipeline, cut, end));
        made->runs_opt = made->request->passes || !emit_runs_codegen(made->request->emit);
    }
}

/* A pass that opt lacks in the text of a pipeline or of an option, for g_free; or NULL. */
static char *own_pass_in(const Making *making, const char *text) {
    g_auto(GStrv) words = g_strsplit_set(text ? text : "", ",()= \t\r\n", -1);
    for (char **word = words; *word; word++)
        if (stock_lacks(making, *word))
            return g_strdup(*word);
    return NULL;
}

/* A job would run such a pass, and so could fail where the script cannot even start. */
static bool still_names_own_pass(Making *making) {
    const Request *request = making->made->request;
    g_autofree char *pass = own_pass_in(making, request->passes);
    for (char **argument = request->llvm_args; !pass && argument && *argument; argument++)
        if (**argument != '-' || strstr(*argument, "-passes-ep-"))
            pass = own_pass_in(making, *argument);
    if (pass)
        conclude(making, VERDICT_UNCONFIRMED, g_strconcat("opt lacks irmill's pass ", pass, NULL));
    return pass != NULL;
}

static bool fails_alike(Making *making, const Reproducer *candidate, Blob *module) {
    g_autoptr(Result) result = stand_in_run(&making->runner, candidate, module, HEAP_SYSTEM);
    const char *signature = json_get_text(crash_of(result), "signature");
    if (crash_is_same(making->crash, crash_of(result)))
        conclude(making, VERDICT_CONFIRMED, NULL);
    else if (signature)
        conclude(making, VERDICT_UNCONFIRMED,
                 g_strconcat("a job failed with the signature ", signature, NULL));
    else if (result)
        conclude(making, VERDICT_UNCONFIRMED,
                 g_strconcat("a job's status was ", status_names[result->status], NULL));
    return making->made->verdict == VERDICT_CONFIRMED;
}

/* LLVM reads no text when it is told to discard names. */
static Request *request_for_text(const Request *request) {
    Request *copy = request_copy(request);
    char **kept = copy->llvm_args;
    for (char **argument = kept; argument && *argument; argument++)
        if (g_str_has_suffix(*argument, "-discard-value-names"))
            g_free(*argument);
        else
            *kept++ = *argument;
    if (kept)
        *kept = NULL;
    return copy;
}

/* People read text, but it loses the order of use lists, on which a crash may depend. */
static bool take_text_if_alike(Making *making) {
    Reproducer *made = making->made;
    const Request printing = {.name = made->request->name,
                              .timeout_ms = made->request->timeout_ms,
                              .memory_mb = made->request->memory_mb};
    g_autoptr(Result) text = runner_run(&making->runner, &printing, made->module);
    g_autoptr(Request) request = request_for_text(made->request);
    const Reproducer candidate = {.request = request, .runs_opt = made->runs_opt};
    if (!text || !text->output || !fails_alike(making, &candidate, text->output))
        return false;
    request_free(made->request);
    made->request = g_steal_pointer(&request);
    blob_unref(made->module);
    made->module = blob_ref(text->output);
    return true;
}

/* The stock tools have the system's heap, but lay it out in their own way. */
static void compare_heaps(Making *making) {
    Reproducer *made = making->made;
    bool is_confirmed = made->verdict == VERDICT_CONFIRMED;
    if (crash_says(making, "kind", "timeout") || crash_says(making, "kind", "memory"))
        return;
    g_autoptr(Result) result = stand_in_run(&making->runner, made, made->module, HEAP_SCRIBBLED);
    made->depends_on_heap = result && crash_is_same(making->crash, crash_of(result)) != is_confirmed;
}

/* Even a request that the stock tools could take is tried: the job may have failed in our tracing, by chance,
 * or under a limit that means something else to them. */
static void confirm(Making *making) {
    Reproducer *made = making->made;
    replace_clang_pipelines(made->request);
    stand_in_fit_limits(making->runner.owner, made);
    if (still_names_own_pass(making))
        return;
    if (!module_is_bitcode(made->module) || !take_text_if_alike(making))
        fails_alike(making, made, made->module);
    compare_heaps(making);
}

static void investigate(Making *making) {
    if (crash_says(making, "stage", "link"))
        conclude(making, VERDICT_OURS, g_strdup("the linking of device libraries"));
    else if (crash_says(making, "stage", "output") && making->record->request->emit == EMIT_HSACO)
        conclude(making, VERDICT_OURS, g_strdup("the linking of the code object"));
    else if (!blames_own_pass(making, making->crash))
        run_own_part(making);
    if (making->made->verdict != VERDICT_OURS)
        confirm(making);
}

Problem *reproducer_make(const Compiler *compiler, const Owner *owner, const CrashRecord *record,
                         int cancel_fd, Reproducer *reproducer) {
    *reproducer = (Reproducer){.module = without_byte_order_mark(record->module)};
    Making making = {.runner = {.compiler = compiler, .owner = owner, .cancel_fd = cancel_fd},
                     .record = record,
                     .crash = crash_record_crash(record),
                     .made = reproducer};
    g_autoptr(Worker) worker = making.runner.worker =
        toolchains_acquire(compiler->toolchains, record->request->llvm, &making.runner.problem);
    make_stock_request(&making);
    investigate(&making);
    g_autoptr(Problem) problem = making.runner.problem;
    /* A toolchain or library that is gone for good must not cost the bundle. */
    if (!problem || problem->http_status != 400)
        return g_steal_pointer(&problem);
    if (reproducer->verdict != VERDICT_OURS)
        conclude(&making, VERDICT_UNCONFIRMED, g_strdup(problem->message));
    return NULL;
}
