/* irmill replay: is a crash still there? */
#include "client/crash_case.h"
#include "client/files.h"
#include "client/job.h"
#include "client/junit.h"
#include "client/options.h"
#include "client/report.h"
#include "client/terminal.h"

enum { MOST_RUNS = 10000, NOT_GIVEN = G_MININT };

typedef struct {
    Options options;
    char *llvm, *junit;
    int runs;
    json_t *tests; /* for junit_document */
} Replay;

static void replay_clear(Replay *replay) {
    options_clear(&replay->options);
    g_free(replay->llvm);
    g_free(replay->junit);
    json_decref(replay->tests);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Replay, replay_clear)

/* What the runs of one case gave. */
typedef struct {
    int runs, same, other;
    bool lacks_new_worker; /* the server would not start one for this caller */
    json_t *outputs;       /* the set of their digests */
    Result *telling;       /* one with the same crash; or else with another failure; or else any */
    Heap heap;             /* that it ran on */
} Tally;

static void tally_clear(Tally *tally) {
    json_decref(tally->outputs);
    result_unref(tally->telling);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tally, tally_clear)

typedef enum { SIGHT_SUCCESS, SIGHT_OTHER_FAILURE, SIGHT_SAME_CRASH } Sight;

static Sight sight_of(const CrashCase *crash_case, Heap heap, const Result *result) {
    /* The scribbled heap takes more time and memory, so a limit is the same only on the recorded heap. */
    bool is_comparable = heap == crash_case->request->heap || result->status == STATUS_CRASH;
    const Crash recorded = crash_of_record(crash_case->record), seen = result_crash(result);
    if (is_comparable && crashes_are_same(&recorded, &seen))
        return SIGHT_SAME_CRASH;
    return result->status == STATUS_OK ? SIGHT_SUCCESS : SIGHT_OTHER_FAILURE;
}

/* Any one layout of memory may hide a crash, so a run goes on through the variants until it shows. */
static Problem *run_once(const Replay *replay, const CrashCase *crash_case, Tally *tally) {
    Sight worst = SIGHT_SUCCESS;
    int i = 0;
    do {
        Request request = request_variant(crash_case->request, i);
        g_autoptr(Result) result = NULL;
        Problem *problem = job_run_in_full(replay->options.connection, &request, crash_case->module, &result);
        if (problem && i > 0 && request.fresh_worker && g_str_equal(problem->code, "token_needed")) {
            problem_free(problem);
            tally->lacks_new_worker = true;
            break;
        }
        if (problem)
            return problem;
        Sight sight = sight_of(crash_case, request.heap, result);
        worst = MAX(worst, sight);
        if (!tally->telling || sight > sight_of(crash_case, tally->heap, tally->telling)) {
            result_unref(tally->telling);
            tally->telling = result_ref(result);
            tally->heap = request.heap;
        }
        if (result->output)
            json_object_set_new(tally->outputs, blob_digest(result->output)->hex, json_true());
    } while (worst != SIGHT_SAME_CRASH && ++i < request_variant_count(crash_case->request));
    tally->runs++;
    tally->same += worst == SIGHT_SAME_CRASH;
    tally->other += worst == SIGHT_OTHER_FAILURE;
    return NULL;
}

static Problem *run_case(const Replay *replay, const char *source, Tally *tally) {
    g_auto(CrashCase) crash_case = {0};
    Problem *problem = crash_case_load(replay->options.connection, source, &crash_case);
    if (!problem && replay->llvm)
        problem = request_set_from_text(crash_case.request, "llvm", replay->llvm);
    crash_case.request->cache = CACHE_BYPASS;
    crash_case.request->fresh_worker |= replay->runs != NOT_GIVEN;
    while (!problem && tally->runs < MAX(replay->runs, 1))
        problem = run_once(replay, &crash_case, tally);
    return problem;
}

static Outcome outcome_of(const Tally *tally) {
    if (tally->same)
        return OUTCOME_COMPILER_FAILED;
    return tally->other || json_object_size(tally->outputs) > 1 ? OUTCOME_OTHER_FAILURE : OUTCOME_OK;
}

static const char *verdict_of(Outcome outcome) {
    return outcome == OUTCOME_OK                ? "fixed"
           : outcome == OUTCOME_COMPILER_FAILED ? "same crash"
                                                : "another failure";
}

static char *summary_of(const Tally *tally) {
    const char *version = json_get_text(tally->telling->details, "llvm_version");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s on LLVM %s: reproduced %d of %d", verdict_of(outcome_of(tally)),
                    version ? version : "?", tally->same, tally->runs);
    if (tally->other)
        g_string_append_printf(text, "; %d failed in another way", tally->other);
    if (json_object_size(tally->outputs) > 1)
        g_string_append_printf(text, "; the output differs between runs (%zu variants)",
                               json_object_size(tally->outputs));
    if (tally->lacks_new_worker)
        g_string_append(text, "; not tried in a new worker, which takes a token");
    if (tally->heap == HEAP_SCRIBBLED && tally->telling->status != STATUS_OK)
        g_string_append(text, "; seen with --heap scribbled");
    return g_string_free(text, false);
}

static Outcome tell_verdict(const Replay *replay, const char *source, const Tally *tally, json_t *test) {
    Outcome outcome = outcome_of(tally);
    g_autofree char *summary = summary_of(tally);
    json_set_text(test, "message", summary);
    if (outcome != OUTCOME_OK)
        junit_set_failure(test, verdict_of(outcome), tally->telling);
    if (tally->other && !tally->same)
        report_result(tally->telling, source, NULL, NULL);
    if (!replay->options.json) {
        terminal_print(stdout, "%s: %s\n", source, summary);
        return outcome;
    }
    g_autofree char *verdict = g_strdelimit(g_strdup(verdict_of(outcome)), " ", '_');
    g_autoptr(json_t) json =
        json_pack("{so ss si si si si ss sO}", "source", json_text(source), "verdict", verdict, "runs",
                  tally->runs, "reproduced", tally->same, "other_failures", tally->other, "distinct_outputs",
                  (int)json_object_size(tally->outputs), "heap", heap_name(tally->heap), "result",
                  tally->telling->details);
    options_print_json(json);
    return outcome;
}

static Outcome tell_problem(const Replay *replay, const char *source, Problem *problem, json_t *test) {
    junit_set_error(test, problem);
    if (!strstr(problem->message, source))
        terminal_print(stderr, "In %s:\n", source);
    return options_fail(&replay->options, problem);
}

static Outcome replay_source(const Replay *replay, const char *source) {
    g_auto(Tally) tally = {.outputs = json_object()};
    gint64 began = g_get_monotonic_time();
    Problem *problem = run_case(replay, source, &tally);
    json_t *test = json_pack("{so sf}", "name", json_text(source), "seconds",
                             (double)(g_get_monotonic_time() - began) / G_USEC_PER_SEC);
    json_array_append_new(replay->tests, test);
    return problem ? tell_problem(replay, source, problem, test) : tell_verdict(replay, source, &tally, test);
}

static Problem *find_sources(const Replay *replay, GPtrArray *sources) {
    if (!replay->options.operands)
        return problem_new(0, "usage", "name a crash's id, a bundle or a folder of bundles");
    if (replay->runs != NOT_GIVEN && (replay->runs < 1 || replay->runs > MOST_RUNS))
        return problem_new(0, "usage", "--runs must be from 1 to %d", MOST_RUNS);
    Problem *problem = NULL;
    for (char **operand = replay->options.operands; *operand && !problem; operand++)
        problem = crash_case_find(*operand, sources);
    return problem;
}

static Outcome write_junit(const Replay *replay) {
    g_autoptr(Blob) xml = junit_document("irmill replay", replay->tests);
    Problem *problem = files_write(replay->junit, xml);
    return problem ? options_fail(&replay->options, problem) : OUTCOME_OK;
}

static Outcome run(char **arguments) {
    g_auto(Replay) replay = {.runs = NOT_GIVEN, .tests = json_array()};
    const GOptionEntry flags[] = {{"llvm", 0, 0, G_OPTION_ARG_FILENAME, &replay.llvm,
                                   "Use this toolchain, not the one that failed", "NAME"},
                                  {"runs", 0, 0, G_OPTION_ARG_INT, &replay.runs,
                                   "Run each case this often, in newly started workers", "N"},
                                  {"junit", 0, 0, G_OPTION_ARG_FILENAME, &replay.junit,
                                   "Write the verdicts here, as JUnit XML", "FILE"},
                                  {0}};
    Outcome worst;
    if (!options_parse(&replay_command, arguments, flags, NULL, &replay.options, &worst))
        return worst;
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func(g_free);
    Problem *problem = find_sources(&replay, sources);
    if (problem)
        return options_fail(&replay.options, problem);
    Outcome outcome = OUTCOME_OK;
    for (guint i = 0; i < sources->len && outcome != OUTCOME_NO_ANSWER; i++) {
        outcome = replay_source(&replay, sources->pdata[i]);
        worst = MAX(worst, outcome);
        fflush(stdout);
    }
    outcome = replay.junit ? write_junit(&replay) : OUTCOME_OK;
    return MAX(worst, outcome);
}

const Command replay_command = {
    .name = "replay",
    .operands = "ID|BUNDLE|FOLDER...",
    .summary = "Run crashes again; exit with 0 if fixed, 3 for the same crash, 5 for another failure",
    .examples = "  irmill replay crash.tar.gz --llvm 22\n"
                "  irmill replay crash.tar.gz --runs 20\n"
                "  irmill replay known-crashes/ --junit replay.xml\n",
    .run = run,
};
