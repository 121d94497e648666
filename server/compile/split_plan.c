#include "server/compile/split_plan.h"

#include "schema/split.h"
#include "schema/stock_tools.h"
#include "server/compile/ledger.h"

#include <fnmatch.h>

/* Other passes may count on seeing the whole module, as internalize and instrumentation do. */
#define PASSES_FOR_PARTS "@(default|clang)<O[0123sz]*([;a-z-])>"

/* These name things across the module, write files, or make something else than the usual object. */
#define OPTIONS_FOR_WHOLE                                                                                    \
    "*@(pgo|profile|internalize|passes-ep|debugify|bisect|split-dwarf|stop-|start-|run-pass|remarks-output|" \
    "crel|"                                                                                                  \
    "print-pipeline|module-summary|thinlto)*"

typedef enum { ROUND_CUT, ROUND_PARTS, ROUND_JOIN, ROUND_WHOLE } Round;

typedef struct {
    Plan *plan;
    Round round; /* whose jobs are running */
    Entry *cut;  /* without its artifacts */
    FileSet parts;
    const NamedFile **asked; /* the parts in the order of their jobs */
    json_t *manifest, *kernels;
    Ledger *ledger;
    size_t hits;
    char *obstacle;
} Split;

static void free_split(void *data) {
    Split *split = data;
    entry_unref(split->cut);
    file_set_clear(&split->parts);
    g_free((void *)split->asked);
    json_decref(split->manifest);
    json_decref(split->kernels);
    ledger_free(split->ledger);
    g_free(split->obstacle);
    g_free(split);
}

static StockTools tools_of(const Task *task) {
    return stock_tools_of(task->request, blob_bytes(task->module), blob_size(task->module));
}

static char *obstacle_in_request(const Task *task) {
    const Request *request = task->request;
    if (request->emit != EMIT_OBJ && request->emit != EMIT_HSACO)
        return g_strdup_printf("only obj and hsaco can be joined, and emit is %s", emit_names[request->emit]);
    if (tools_of(task).reads_mir)
        return g_strdup("it is MIR");
    if (request_has_plugins(request))
        return g_strdup("a plugin may need the whole module");
    if (request->passes && fnmatch(PASSES_FOR_PARTS, request->passes, FNM_EXTMATCH) != 0)
        return g_strdup("passes other than default<...> may need the whole module");
    for (char **option = request->llvm_args; option && *option; option++)
        if (fnmatch(OPTIONS_FOR_WHOLE, *option, FNM_EXTMATCH) == 0)
            return g_strdup_printf("the option %s needs the whole module", *option);
    return NULL;
}

static Request *request_for(const Split *split, SplitStep step) {
    Request *request = request_copy(plan_task(split->plan)->request);
    request->split = false;
    request->split_step = step;
    /* Their results are of use only to this plan, whose own is stored. */
    request->cache = step ? CACHE_BYPASS : request->cache;
    return request;
}

/* Takes `obstacle`. */
static Problem *ask_for_whole(Split *split, char *obstacle) {
    g_autoptr(Request) request = request_for(split, SPLIT_STEP_NONE);
    split->obstacle = obstacle;
    split->round = ROUND_WHOLE;
    return plan_ask(split->plan, request, plan_task(split->plan)->module);
}

static Result *with_note(const Result *whole, const char *obstacle) {
    Result *result = result_new(whole->status, whole->kind);
    result->output = whole->output ? blob_ref(whole->output) : NULL;
    result->artifacts = file_set_copy(&whole->artifacts);
    json_object_update(result->details, whole->details);
    g_autofree char *message = g_strconcat("the module was compiled whole: ", obstacle, NULL);
    const Diagnostic note = {.severity = SEVERITY_NOTE, .stage = STAGE_OUTPUT, .message = message};
    json_t *diagnostics = json_array();
    json_array_extend(diagnostics, json_object_get(whole->details, "diagnostics"));
    /* An error of the module's own needs no such excuse. */
    if (whole->status != STATUS_ERROR)
        json_array_append_new(diagnostics, diagnostic_to_json(&note));
    json_object_set_new(result->details, "diagnostics", diagnostics);
    return result;
}

/* What the cut has linked is in the parts, and an edit to it must not change all their keys. */
static void drop_linking(Request *request) {
    g_auto(FileSet) files = request->files;
    FileSet kept = {0};
    FOR_EACH_FILE (file, &files)
        if (!request_links_file(request, file))
            problem_free(file_set_add(&kept, file->name, file->bytes, &file->digest));
    request->files = kept;
    g_clear_pointer(&request->with, g_strfreev);
    g_clear_pointer(&request->link, g_strfreev);
    g_clear_pointer(&request->kernel_attributes, g_strfreev);
    request->retarget = false;
}

/* The join finds dead code by sections. Unless the user wants them apart, they get the names by which lld
 * merges them again. */
static Problem *give_each_global_a_section(Request *request) {
    bool are_wanted = request->function_sections || request->data_sections;
    for (char **option = request->llvm_args; option && *option; option++)
        are_wanted |= fnmatch("*-@(function|data)-sections*", *option, FNM_EXTMATCH) == 0;
    request->function_sections = request->data_sections = true;
    if (!are_wanted)
        return request_set_from_text(request, "llvm_args", "-unique-section-names=false");
    Problem *problem = request_set_from_text(request, "llvm_args", "-function-sections");
    return problem ? problem : request_set_from_text(request, "llvm_args", "-data-sections");
}

static Problem *fit_to_parts(const Split *split, Request *request) {
    const json_t *gpu = json_object_get(split->manifest, SPLIT_GPU);
    drop_linking(request);
    request->emit = EMIT_OBJ;
    Problem *problem = request_set_from_text(request, "passes", tools_of(plan_task(split->plan)).passes);
    if (problem || !gpu)
        return problem ? problem : give_each_global_a_section(request);
    problem = request_set_from_text(request, "cpu", json_get_text(gpu, "cpu"));
    return problem ? problem : request_set_from_text(request, "features", json_get_text(gpu, "features"));
}

/* A long job that starts last would keep the plan waiting. */
static int largest_first(const void *a, const void *b) {
    const NamedFile *first = *(const NamedFile *const *)a, *second = *(const NamedFile *const *)b;
    size_t sizes[] = {blob_size(first->bytes), blob_size(second->bytes)};
    return sizes[0] == sizes[1] ? strcmp(first->name, second->name) : sizes[0] < sizes[1] ? 1 : -1;
}

static Problem *ask_for_parts(Split *split) {
    g_autoptr(Request) request = request_for(split, SPLIT_STEP_NONE);
    Problem *problem = fit_to_parts(split, request);
    split->round = ROUND_PARTS;
    split->asked = g_new(const NamedFile *, split->parts.count);
    for (size_t i = 0; i < split->parts.count; i++)
        split->asked[i] = &split->parts.items[i];
    qsort((void *)split->asked, split->parts.count, sizeof *split->asked, largest_first);
    for (size_t i = 0; i < split->parts.count && !problem; i++)
        problem = plan_ask(split->plan, request, split->asked[i]->bytes);
    return problem;
}

static Result *after_cut(Split *split, Entry *entry, Problem **problem) {
    const Result *cut = entry->result;
    if (cut->status != STATUS_OK)
        return result_ref(entry->result);
    split->manifest = json_loadb(blob_bytes(cut->output), blob_size(cut->output), 0, NULL);
    const char *obstacle = json_get_text(split->manifest, SPLIT_OBSTACLE);
    if (obstacle || !cut->artifacts.count) {
        *problem = ask_for_whole(split, g_strdup(obstacle ? obstacle : "the cut gave no parts"));
        return NULL;
    }
    g_autoptr(Result) told = result_new(STATUS_OK, cut->kind);
    told->output = blob_ref(cut->output);
    json_object_update(told->details, cut->details);
    split->cut = task_entry(plan_task(split->plan), told);
    split->parts = file_set_copy(&cut->artifacts);
    ledger_enter(split->ledger, NULL, split->cut, false);
    *problem = ask_for_parts(split);
    return NULL;
}

/* NULL if the job has succeeded, and wrote nothing but its output. */
static char *obstacle_in_result(const Result *result, const char *job) {
    const char *error = result_first_error(result).message;
    if (result->status == STATUS_ERROR)
        return g_strdup_printf("%s failed: %s", job, error ? error : "it gave no reason");
    return result->artifacts.count
               ? g_strdup_printf("%s wrote the file '%s'", job, result->artifacts.items[0].name)
               : NULL;
}

static void take_kernels(Split *split, const Result *result) {
    const json_t *kernels = json_object_get(json_object_get(result->details, "reports"), "kernels");
    for (size_t i = 0; i < json_array_size(kernels); i++)
        json_object_set(split->kernels, json_text_or_empty(json_array_get(kernels, i), "name"),
                        json_array_get(kernels, i));
}

static Result *conclude(const Split *split, Blob *output, Problem **problem) {
    const Task *task = plan_task(split->plan);
    Result *result = ledger_result(split->ledger, task->request->emit, output,
                                   (size_t)task->owner.limits->max_output_size, problem);
    if (!result)
        return NULL;
    json_t *reports = json_object_get(result->details, "reports");
    json_object_set_new(
        reports, "split",
        json_pack("{sI sI}", "parts", (json_int_t)split->parts.count, "hits", (json_int_t)split->hits));
    const json_t *names = json_object_get(split->manifest, SPLIT_KERNELS);
    if (json_object_get(reports, "kernels"))
        json_object_set_new(reports, "kernels", json_array());
    for (size_t i = 0; i < json_array_size(names); i++)
        json_array_append(json_object_get(reports, "kernels"),
                          json_object_get(split->kernels, json_string_value(json_array_get(names, i))));
    return result;
}

static Problem *ask_for_join(Split *split, Entry *const *by_name) {
    const Request *whole = plan_task(split->plan)->request;
    g_autoptr(Request) request = request_copy(&(Request){.emit = whole->emit,
                                                         .split_step = SPLIT_STEP_JOIN,
                                                         .cache = CACHE_BYPASS,
                                                         .llvm = whole->llvm,
                                                         .timeout_ms = whole->timeout_ms,
                                                         .memory_mb = whole->memory_mb});
    Problem *problem = NULL;
    for (size_t i = 0; i < split->parts.count && !problem; i++)
        problem = file_set_add(&request->files, split->parts.items[i].name, by_name[i]->result->output, NULL);
    split->round = ROUND_JOIN;
    return problem ? problem : plan_ask(split->plan, request, split->cut->result->output);
}

static Result *after_parts(Split *split, Entry *const *entries, Problem **problem) {
    size_t count = split->parts.count;
    g_autofree Entry **by_name = g_new0(Entry *, count);
    g_autofree bool *were_hits = g_new0(bool, count);
    for (size_t job = 0; job < count; job++) {
        by_name[split->asked[job] - split->parts.items] = entries[job];
        were_hits[split->asked[job] - split->parts.items] = plan_was_hit(split->plan, job);
    }
    g_autofree char *obstacle = NULL;
    bool has_failure = false;
    for (size_t i = 0; i < count; i++) {
        ledger_enter(split->ledger, split->parts.items[i].name, by_name[i], were_hits[i]);
        take_kernels(split, by_name[i]->result);
        split->hits += were_hits[i];
        has_failure |= status_is_failure(by_name[i]->result->status);
        obstacle = obstacle ? obstacle : obstacle_in_result(by_name[i]->result, "a part");
    }
    if (has_failure)
        return conclude(split, NULL, problem);
    *problem = obstacle ? ask_for_whole(split, g_steal_pointer(&obstacle)) : ask_for_join(split, by_name);
    return NULL;
}

static Result *after_join(Split *split, Entry *entry, Problem **problem) {
    char *obstacle = obstacle_in_result(entry->result, "joining the parts");
    if (obstacle) {
        *problem = ask_for_whole(split, obstacle);
        return NULL;
    }
    ledger_enter(split->ledger, NULL, entry, false);
    return conclude(split, entry->result->output, problem);
}

static Problem *start(Plan *plan) {
    Split *split = g_new(Split, 1);
    *split = (Split){.plan = plan, .kernels = json_object(), .ledger = ledger_new(PARTS_ARE_PIECES)};
    plan_set_state(plan, split, free_split);
    char *obstacle = obstacle_in_request(plan_task(plan));
    if (obstacle)
        return ask_for_whole(split, obstacle);
    g_autoptr(Request) request = request_for(split, SPLIT_STEP_CUT);
    return plan_ask(plan, request, plan_task(plan)->module);
}

Result *plan_split(Plan *plan, Entry *const *entries, size_t count, Problem **problem) {
    if (!count) {
        *problem = start(plan);
        return NULL;
    }
    Split *split = plan_state(plan);
    switch (split->round) {
    case ROUND_CUT:
        return after_cut(split, entries[0], problem);
    case ROUND_PARTS:
        return after_parts(split, entries, problem);
    case ROUND_JOIN:
        return after_join(split, entries[0], problem);
    case ROUND_WHOLE:
        break;
    }
    return with_note(entries[0]->result, split->obstacle);
}
