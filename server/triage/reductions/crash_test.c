#include "server/triage/reductions/crash_test.h"

#include "server/triage/pipeline_text.h"
#include "server/triage/reductions/conclusion.h"

static bool is_same_crash(const Search *search, const Entry *entry) {
    return entry && g_strcmp0(result_crash(entry->result).signature,
                              result_crash(search->witness->result).signature) == 0;
}

static Entry *shows(Search *search, const Trial *trial) {
    g_autoptr(Entry) entry = search_run(search, trial, NULL);
    return is_same_crash(search, entry) ? g_steal_pointer(&entry) : NULL;
}

static Problem *no_crash(const Entry *entry) {
    const Diagnostic error = result_first_error(entry->result);
    if (error.message)
        return problem_with_hint(
            problem_new(422, "no_crash", "there is no crash to reduce: LLVM %s reports an error: %s",
                        entry->llvm, error.message),
            g_strdup(error.hint ? error.hint : "--error REGEX reduces a module that gives a message"));
    return problem_with_hint(
        problem_new(422, "no_crash", "there is no crash to reduce: LLVM %s compiles this input", entry->llvm),
        g_strdup("give the LLVM, passes, target and output kind of the job that crashed; wrong code needs "
                 "--miscompile"));
}

/* Only anonymous owners have limits of their own, and they may not start a worker. The last two variants do.
 */
static int variant_count(const Search *search) {
    bool is_anonymous = search->best.owner.limits != search->compiler->settings;
    return is_anonymous ? 2 : request_variant_count(search->best.request);
}

static Problem *take_as_witness(Search *search, Entry *entry, int64_t took_us) {
    search->stage = result_crash(entry->result).stage;
    if (search->stage == STAGE_PARSE)
        return problem_with_hint(
            problem_new(
                422, "not_reducible",
                "LLVM %s fails while it parses this input, and llvm-reduce would have to parse it too",
                entry->llvm),
            g_strdup("a reducer of text, such as C-Vise, can shrink it"));
    search_allow_time(search, took_us);
    search->witness = entry_ref(entry);
    return NULL;
}

/* The best case becomes the first variant that fails. The scribbled heap takes more time and memory, so a
 * limit that only another variant meets is no crash of this case. */
static Problem *confirm(Search *search) {
    g_autoptr(Entry) first = NULL;
    for (int i = 0; !first || i < variant_count(search); i++) {
        const Request variant = request_variant(search->best.request, i);
        Problem *problem = NULL;
        int64_t started = g_get_monotonic_time();
        g_autoptr(Entry) entry = search_run_original(search, &variant, &problem);
        if (!entry)
            return problem;
        if (first ? entry->result->status == STATUS_CRASH : status_is_failure(entry->result->status)) {
            *search->best.request = variant;
            return take_as_witness(search, entry, g_get_monotonic_time() - started);
        }
        first = first ? first : g_steal_pointer(&entry);
    }
    return no_crash(first);
}

/* A crash of invalid IR names no pass, but by now only one may be left. */
static char *guilty_pass(const Search *search, const Crash *crash) {
    const char *passes = search->best.request->passes;
    g_autoptr(PipelineText) pipeline =
        !crash->pass && crash->stage == STAGE_PASSES && passes ? pipeline_text_parse(passes) : NULL;
    if (!pipeline || pipeline_text_leaf_count(pipeline) != 1)
        return g_strdup(crash->pass);
    const char *leaf = pipeline_text_leaf(pipeline, 0);
    return g_strndup(leaf, strcspn(leaf, "<"));
}

static void conclude(Search *search, json_t *result) {
    const Crash crash = result_crash(search->witness->result);
    g_autofree char *pass = guilty_pass(search, &crash);
    conclusion_record_and_compare(search, variant_count(search), result);
    json_set_text(result, "pass", pass);
}

const ReductionTest crash_test = {.confirm = confirm, .shows = shows, .conclude = conclude};
