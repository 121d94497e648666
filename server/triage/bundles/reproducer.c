#include "server/triage/bundles/reproducer.h"

#include "server/triage/bundles/stand_in.h"
#include "server/triage/bundles/stock_files.h"
#include "server/triage/bundles/stock_options.h"
#include "server/triage/bundles/wrong_code.h"
#include "server/triage/module_form.h"
#include "server/triage/pipeline_text.h"
#include "support/text.h"

/* The launcher's pass, which builds the pipeline that clang would. */
#define CLANG_PASS "clang<"

typedef struct {
    Runner runner;
    const CrashRecord *record;
    const Crash *crash;
    Reproducer *made;
} Making;

void reproducer_clear(Reproducer *reproducer) {
    g_free(reproducer->detail);
    request_free(reproducer->request);
    blob_unref(reproducer->module);
    showing_clear(&reproducer->showing);
}

static Blob *without_byte_order_mark(Blob *module) {
    size_t skipped = text_mark_size(blob_bytes(module), blob_size(module));
    return skipped ? blob_copy(blob_bytes(module) + skipped, blob_size(module) - skipped) : blob_ref(module);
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

static const json_t *known_passes(const Making *making) {
    return making->runner.worker ? json_object_get(worker_description(making->runner.worker), "passes")
                                 : NULL;
}

/* Only irmill's passes have a summary in a toolchain's description. */
static bool is_own_pass(const Making *making, const char *pass) {
    const json_t *passes = known_passes(making);
    g_autofree char *name = pass ? g_strndup(pass, strcspn(pass, "<")) : NULL;
    for (size_t i = 0; i < json_array_size(passes); i++)
        if (g_strcmp0(json_get_text(json_array_get(passes, i), "name"), name) == 0)
            return json_get_text(json_array_get(passes, i), "summary") != NULL;
    return false;
}

static bool stock_lacks(const Making *making, const char *pass) {
    return g_str_has_prefix(pass, CLANG_PASS) || is_own_pass(making, pass);
}

static bool blames_own_pass(Making *making, const char *pass) {
    if (!is_own_pass(making, pass))
        return false;
    conclude(making, VERDICT_OURS, g_strconcat("the pass ", pass, NULL));
    return true;
}

/* The record's request, with what its job settled for itself spelt out. */
static Request *settled_request(const Making *making) {
    g_autoptr(json_t) fields = request_to_json(making->record->request);
    g_autoptr(json_t) options = json_array();
    json_t *target = making->crash->target;
    json_array_extend(options, json_object_get(fields, "llvm_args"));
    json_array_extend(options, json_object_get(target, "llvm_args"));
    json_object_update(fields, target);
    json_object_set(fields, "llvm_args", options);
    json_object_del(fields, "trace");
    g_autoptr(Request) request = request_new();
    g_autoptr(Problem) fault = request_set_from_json(request, fields);
    if (fault)
        return request_copy(making->record->request);
    file_set_clear(&request->files);
    request->files = file_set_copy(&making->record->request->files);
    return g_steal_pointer(&request);
}

static StockTools recorded_tools(const Making *making) {
    const CrashRecord *record = making->record;
    return stock_tools_of(record->request, blob_bytes(record->module), blob_size(record->module));
}

/* llc tells MIR from IR by the module's name. */
static void name_by_language(Request *request, bool is_mir) {
    if (g_str_has_suffix(request_module_name(request), ".mir") != is_mir)
        replace_text(&request->name, g_strdup(is_mir ? "input.mir" : "input.ll"));
}

/* llvm-link may well fail where the linking of a user's library did, and the jobs will tell. */
static void link_libraries_whole(Request *request) {
    for (char **item = request->link; item && *item; item++)
        problem_free(request_set_from_text(request, "with", *item));
}

static void make_stock_request(Making *making) {
    Request *request = making->made->request = settled_request(making);
    const StockTools tools = recorded_tools(making);
    replace_text(&request->passes, g_strdup(tools.passes));
    making->made->llc_takes_plugins = !tools.runs_opt && (request->drop_in || tools.passes);
    name_by_language(request, tools.reads_mir);
    if (tools.runs_opt && tools.runs_llc && making->crash->stage != STAGE_CODEGEN)
        request->emit = EMIT_NONE;
    else if (tools.runs_llc)
        request->emit = request->emit == EMIT_OBJ || request->emit == EMIT_HSACO ? EMIT_OBJ : EMIT_ASM;
    if (making->crash->stage == STAGE_LINK && !tools.links_libraries)
        link_libraries_whole(request);
    g_clear_pointer(&request->link, g_strfreev);
    g_clear_pointer(&request->ptx_version, g_free);
    g_clear_pointer(&request->kernel_attributes, g_strfreev);
    request->code_object_version = 0;
    request->gpu_math = GPU_MATH_PRECISE;
    request->retarget = request->split = false;
    request->split_step = SPLIT_STEP_NONE;
    /* A drop-in's job does nothing that the tools do not, but it tells of some fatal errors as plain ones. */
    request->drop_in |= making->crash->kind != FAILURE_FATAL_ERROR;
}

/* The module is IR, whatever language it was made from. */
static void make_clang_request(Making *making) {
    Request *request = making->made->request = request_copy(making->record->request);
    for (char **word = request->cc1; *word; word++)
        if (g_str_equal(*word, "-x") && word[1]) {
            replace_text(word + 1, g_strdup("ir"));
            return;
        }
    problem_free(request_set_from_text(request, "cc1", "-xir"));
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
    request->verify_each |= making->crash->kind == FAILURE_INVALID_IR; /* so that the pass is named */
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

/* No tool links only what is needed as a job does, or sets attributes, and llvm-link reads no byte order
 * mark. */
static bool prepares_as_no_tool_can(const Request *request) {
    for (char **name = request->with; name && *name; name++) {
        const NamedFile *file = file_set_find(&request->files, *name);
        if (file && text_mark_size(blob_bytes(file->bytes), blob_size(file->bytes)))
            return true;
    }
    return request->link || request->kernel_attributes || request->code_object_version || request->retarget;
}

/* Takes the module as it stands after the last of irmill's passes that the job got through. */
static void run_own_part(Making *making) {
    Reproducer *made = making->made;
    const Request *original = making->record->request;
    g_autoptr(PipelineText) pipeline =
        made->request->passes ? pipeline_text_parse(made->request->passes) : NULL;
    Stage stage = making->crash->stage;
    bool began = stage != STAGE_PARSE && stage != STAGE_VERIFY && stage != STAGE_LINK;
    size_t end = pipeline ? pipeline_text_leaf_count(pipeline) : 0;
    size_t cut = through_last_own_pass(making, pipeline, end);
    if (!began && cut)
        replace_text(&made->request->passes, g_strdup("verify"));
    while (began && (cut || prepares_as_no_tool_can(original))) {
        g_autoptr(Result) result = run_prefix(making, pipeline, cut);
        if (!result || blames_own_pass(making, result_crash(result).pass))
            return;
        made->is_prepared = result->output != NULL;
        if (made->is_prepared) {
            blob_unref(made->module);
            made->module = blob_ref(result->output);
            g_clear_pointer(&made->request->with, g_strfreev);
        }
        if (made->is_prepared || !cut)
            break;
        /* If the crash is inside clang's pipeline, that stays for opt to run. */
        end = g_str_has_prefix(pipeline_text_leaf(pipeline, cut - 1), CLANG_PASS) ? cut : cut - 1;
        cut = through_last_own_pass(making, pipeline, cut - 1);
    }
    if (began && pipeline && (cut || end < pipeline_text_leaf_count(pipeline))) {
        replace_text(&made->request->passes, pipeline_text_print_range(pipeline, cut, end));
        /* They are in the module by now, and would call for an opt that has nothing to do. */
        if (!made->request->passes && made->is_prepared) {
            replace_text(&made->request->data_layout, NULL);
            replace_text(&made->request->aa_pipeline, NULL);
        }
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

static bool fails_alike(Making *making, const Reproducer *candidate) {
    g_autoptr(Result) result = stand_in_run(&making->runner, candidate, WAY_AS_TOOL);
    if (!result)
        return false;
    const Crash seen = result_crash(result);
    bool is_same = crashes_are_same(making->crash, &seen);
    making->made->sights[WAY_AS_TOOL] = is_same ? SIGHT_SHOWN : SIGHT_ABSENT;
    if (is_same)
        conclude(making, VERDICT_CONFIRMED, NULL);
    else if (seen.signature)
        conclude(making, VERDICT_UNCONFIRMED,
                 g_strconcat("a job failed with the signature ", seen.signature, NULL));
    else
        conclude(making, VERDICT_UNCONFIRMED,
                 g_strconcat("a job's status was ", status_names[result->status], NULL));
    return is_same;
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
    if (!text || !text->output ||
        !fails_alike(making, &(Reproducer){.request = request,
                                           .module = text->output,
                                           .llc_takes_plugins = made->llc_takes_plugins}))
        return false;
    request_free(made->request);
    made->request = g_steal_pointer(&request);
    blob_unref(made->module);
    made->module = blob_ref(text->output);
    return true;
}

/* Only anonymous owners have limits of their own, and they may not start a worker. */
static bool is_worth_trying(const Making *making, Way way) {
    if (way == WAY_SCRIBBLED)
        return true;
    if (making->made->verdict == VERDICT_CONFIRMED)
        return false;
    return way == WAY_AS_REQUEST ? making->made->request->drop_in && !making->record->request->drop_in
                                 : making->runner.owner->limits == making->runner.compiler->settings;
}

/* A misuse of memory shows in one layout and not in the next, and the stock tools have yet another. */
static void try_other_ways(Making *making) {
    Reproducer *made = making->made;
    for (Way way = WAY_AS_TOOL + 1; way < WAY_COUNT && !crash_met_a_limit(making->crash); way++) {
        g_autoptr(Result) result =
            is_worth_trying(making, way) ? stand_in_run(&making->runner, made, way) : NULL;
        const Crash seen = result_crash(result);
        if (result)
            made->sights[way] = crashes_are_same(making->crash, &seen) ? SIGHT_SHOWN : SIGHT_ABSENT;
        if (made->sights[way] == SIGHT_SHOWN && way != WAY_SCRIBBLED)
            conclude(making, VERDICT_CONFIRMED, NULL);
    }
}

/* False if they cannot run it. */
static bool fit_to_stock_tools(Making *making) {
    Reproducer *made = making->made;
    replace_clang_pipelines(made->request);
    g_auto(GStrv) given = made->request->llvm_args;
    made->request->llvm_args = stock_options_once_each(given, known_passes(making));
    stock_files_localize(made->request);
    stand_in_fit_limits(making->runner.owner, made);
    return !still_names_own_pass(making);
}

/* Even a request that the stock tools could take is tried: the job may have failed in our tracing, by chance,
 * or under a limit that means something else to them. */
static void confirm(Making *making) {
    Reproducer *made = making->made;
    if (!fit_to_stock_tools(making))
        return;
    if (!module_is_bitcode(made->module) || !take_text_if_alike(making))
        fails_alike(making, made);
    /* A plugin may have a part in code generation, which a mere -load leaves out. */
    if (made->verdict != VERDICT_CONFIRMED && made->request->plugins && !made->llc_takes_plugins &&
        making->crash->stage == STAGE_CODEGEN) {
        made->llc_takes_plugins = true;
        made->llc_takes_plugins = fails_alike(making, made);
    }
    try_other_ways(making);
}

static void investigate(Making *making) {
    const StockTools tools = recorded_tools(making);
    if (making->crash->stage == STAGE_LINK && tools.links_libraries)
        conclude(making, VERDICT_OURS, g_strdup("the linking of device libraries"));
    else if (making->crash->stage == STAGE_OUTPUT && making->record->request->split_step)
        conclude(making, VERDICT_OURS, g_strdup("the cutting of a module, or the joining of its parts"));
    else if (making->crash->stage == STAGE_OUTPUT && making->record->request->emit == EMIT_HSACO)
        conclude(making, VERDICT_OURS, g_strdup("the linking of the code object"));
    else if (cuda_call_is_blamed(making->crash))
        conclude(making, VERDICT_OURS, g_strdup(making->crash->pass));
    else if (!blames_own_pass(making, making->crash->pass) && !tools.reads_mir)
        run_own_part(making);
    if (making->made->verdict != VERDICT_OURS)
        confirm(making);
}

/* A plugin may have a part in code generation, which a mere -load leaves out. */
static bool plugins_change_code(Making *making) {
    Reproducer with_plugins = *making->made;
    with_plugins.llc_takes_plugins = true;
    g_autoptr(Result) plain = stand_in_run(&making->runner, making->made, WAY_AS_TOOL);
    g_autoptr(Result) changed = stand_in_run(&making->runner, &with_plugins, WAY_AS_TOOL);
    return changed && changed->output &&
           !(plain && plain->output &&
             g_str_equal(blob_digest(plain->output)->hex, blob_digest(changed->output)->hex));
}

static void investigate_miscompile(Making *making) {
    Reproducer *made = making->made;
    made->request = request_copy(making->record->request);
    if (blames_own_pass(making, making->crash->pass))
        return;
    wrong_code_isolate(&making->runner, making->record, made);
    if (!fit_to_stock_tools(making))
        return;
    if (made->request->plugins && making->crash->stage == STAGE_CODEGEN)
        made->llc_takes_plugins = plugins_change_code(making);
    char *doubt = wrong_code_find_showing(&making->runner, making->record, made);
    conclude(making, doubt ? VERDICT_UNCONFIRMED : VERDICT_CONFIRMED, doubt);
}

Problem *reproducer_make(const Compiler *compiler, const Owner *owner, const CrashRecord *record,
                         int cancel_fd, Reproducer *reproducer) {
    *reproducer = (Reproducer){.module = without_byte_order_mark(record->module)};
    Making making = {.runner = {.compiler = compiler, .owner = owner, .cancel_fd = cancel_fd},
                     .record = record,
                     .crash = &record->crash,
                     .made = reproducer};
    g_autoptr(Worker) worker = making.runner.worker =
        toolchains_acquire(compiler->toolchains, record->request->llvm, &making.runner.problem);
    if (record->crash.kind == FAILURE_MISCOMPILE) {
        investigate_miscompile(&making);
    } else if (record->request->cc1) {
        make_clang_request(&making);
        confirm(&making);
    } else {
        make_stock_request(&making);
        investigate(&making);
    }
    g_autoptr(Problem) problem = making.runner.problem;
    /* A toolchain or library that is gone for good, or a right that the caller lacks, must not cost the
     * bundle. */
    if (!problem || (problem->http_status != 400 && problem->http_status != 403))
        return g_steal_pointer(&problem);
    if (reproducer->verdict != VERDICT_OURS)
        conclude(&making, VERDICT_UNCONFIRMED, g_strdup(problem->message));
    return NULL;
}
