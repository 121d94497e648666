#include "server/triage/reductions/steps.h"

#include "server/compile/key.h"
#include "server/triage/pipeline_text.h"
#include "server/triage/reductions/cut_request.h"
#include "server/triage/reductions/shrink.h"
#include "server/triage/reductions/tidy.h"

/* Another run can gain if llvm-reduce broke off, or if the smaller module needs fewer passes or crashes as
 * text. */
static Problem *shrink_while_it_gains(Search *search) {
    for (bool again = true; again && !search_has_stopped(search);) {
        g_autoptr(Blob) before = blob_ref(search->best.module);
        bool finished = false;
        Problem *problem = shrink_module(search, &finished);
        if (problem)
            return problem;
        if (search->best.module == before)
            break;
        again = cut_needless_passes(search) || !finished;
        again |= cut_to_text(search);
    }
    return NULL;
}

Problem *steps_reduce(Search *search) {
    Problem *problem = search_confirm(search);
    if (problem)
        return problem;
    search_enter_phase(search, "passes");
    cut_request(search);
    search_enter_phase(search, "module");
    problem = shrink_while_it_gains(search);
    tidy_module(search);
    g_autoptr(Problem) fault = g_steal_pointer(&search->fault);
    return problem ? problem : g_steal_pointer(&fault);
}

/* LLVM 14 reads the `ptr` of later versions only when it is told to. */
static Entry *run_on(Search *search, Worker *worker, const Request *request, Problem **refusal) {
    Trial trial = {.request = request, .worker = worker};
    g_autoptr(Entry) entry = search_run(search, &trial, refusal);
    trial.option = "-opaque-pointers";
    bool may_help =
        entry && entry->result->status == STATUS_ERROR && g_str_has_prefix(entry->llvm_version, "14.");
    Entry *again = may_help ? search_run(search, &trial, NULL) : NULL;
    return again ? again : g_steal_pointer(&entry);
}

/* A toolchain passes only if it does so in every variant. `heap` is that of the entry. */
static Entry *run_variants_on(Search *search, Worker *worker, Heap *heap, Problem **refusal) {
    const Request *request = search->best.request;
    g_autoptr(Entry) telling = run_on(search, worker, request, refusal);
    *heap = request->heap;
    for (int i = 1; telling && i < search_variant_count(search) && !search_is_same_crash(search, telling);
         i++) {
        Status so_far = telling->result->status;
        if (so_far != STATUS_OK && so_far != STATUS_CRASH)
            break;
        const Request variant = request_variant(request, i);
        g_autoptr(Entry) entry = run_on(search, worker, &variant, NULL);
        if (!entry && so_far == STATUS_OK)
            return NULL;
        if (search_is_same_crash(search, entry) ||
            (so_far == STATUS_OK && entry->result->status != STATUS_OK)) {
            entry_unref(telling);
            telling = g_steal_pointer(&entry);
            *heap = variant.heap;
        }
    }
    return g_steal_pointer(&telling);
}

/* NULL if the job could not run. */
static json_t *try_toolchain(Search *search, const char *name) {
    g_autoptr(Problem) problem = NULL;
    g_autoptr(Worker) worker = toolchains_acquire(search->compiler->toolchains, name, &problem);
    Heap heap = HEAP_SYSTEM;
    g_autoptr(Entry) entry = worker ? run_variants_on(search, worker, &heap, &problem) : NULL;
    if (!worker || (!entry && !problem))
        return NULL;
    const json_t *crash = entry ? json_object_get(entry->result->details, "crash") : NULL;
    json_t *version = json_pack("{sssssssb}", "llvm", name, "llvm_version", worker_llvm_version(worker),
                                "status", status_names[entry ? entry->result->status : STATUS_ERROR],
                                "same_signature", search_is_same_crash(search, entry));
    json_set_text(version, "heap", crash ? heap_name(heap) : NULL);
    json_set_text(version, "signature", json_get_text(crash, "signature"));
    json_set_text(version, "message", entry ? search_first_error(entry) : problem->message);
    json_set_text(version, "message", json_get_text(crash, "message"));
    return version;
}

static json_t *try_toolchains(Search *search) {
    json_t *versions = json_array();
    for (const char *const *name = toolchains_names(search->compiler->toolchains); *name; name++) {
        json_t *version = try_toolchain(search, *name);
        g_clear_pointer(&search->fault, problem_free); /* the next toolchain may work */
        if (version)
            json_array_append_new(versions, version);
    }
    return versions;
}

/* With its toolchain named, and without limits that are only the server's defaults. */
static json_t *minimal_request(const Search *search) {
    const Settings *settings = search->compiler->settings;
    Request request = *search->best.request;
    request.llvm = search->crash->llvm;
    request.timeout_ms = request.timeout_ms == settings->default_timeout_ms ? 0 : request.timeout_ms;
    request.memory_mb = request.memory_mb == settings->default_memory_mb ? 0 : request.memory_mb;
    return request_to_json(&request);
}

/* A crash of invalid IR names no pass, but by now only one may be left. */
static char *guilty_pass(const Search *search) {
    const char *named = search_crash_text(search, "pass"), *passes = search->best.request->passes;
    bool in_passes = g_strcmp0(search_crash_text(search, "stage"), "passes") == 0;
    g_autoptr(PipelineText) pipeline = !named && in_passes && passes ? pipeline_text_parse(passes) : NULL;
    if (!pipeline || pipeline_text_leaf_count(pipeline) != 1)
        return g_strdup(named);
    const char *leaf = pipeline_text_leaf(pipeline, 0);
    return g_strndup(leaf, strcspn(leaf, "<"));
}

/* So that the result has a bundle, and outlasts the reduction. */
static void record_crash(Search *search) {
    const Task *best = &search->best;
    search->crash->id.key = key_of(blob_digest(best->module), best->request, &best->libraries, best->worker);
    crash_store_add(search->compiler->crashes, search->crash, best->request, best->module, CRASH_REDUCED);
}

json_t *steps_conclude(Search *search) {
    record_crash(search);
    search_enter_phase(search, "versions");
    const Blob *module = search->best.module;
    json_t *result = json_pack("{sosOso}", "request", minimal_request(search), "crash",
                               json_object_get(search->crash->result->details, "crash"), "versions",
                               try_toolchains(search));
    g_autofree char *pass = guilty_pass(search);
    json_set_text(result, "pass", pass);
    if (g_utf8_validate_len(blob_bytes(module), blob_size(module), NULL))
        json_object_set_new(result, "ir", json_stringn_nocheck(blob_bytes(module), blob_size(module)));
    else
        json_object_set_new(result, "bitcode", json_base64(blob_bytes(module), blob_size(module)));
    return result;
}
