/* irmill replay: is a crash or a miscompile still there? */
#include "client/files.h"
#include "client/history_table.h"
#include "client/junit.h"
#include "client/options.h"
#include "client/path_flags.h"
#include "client/replay/new_plugins.h"
#include "client/replay/tally.h"
#include "client/report.h"
#include "client/terminal.h"
#include "client/toolchain_list.h"
#include "client/verdict.h"
#include "schema/check.h"

enum { MOST_RUNS = 10000, NOT_GIVEN = G_MININT };

typedef struct {
    Options options;
    char *llvm, *junit;
    GStrv plugins;
    FileSet builds;     /* of `plugins` */
    json_t *toolchains; /* those of the table, if `llvm` asks for one */
    int runs;
    json_t *tests; /* for junit_document */
} Replay;

static void replay_clear(Replay *replay) {
    options_clear(&replay->options);
    g_free(replay->llvm);
    g_free(replay->junit);
    g_strfreev(replay->plugins);
    file_set_clear(&replay->builds);
    json_decref(replay->toolchains);
    json_decref(replay->tests);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Replay, replay_clear)

/* One case on one toolchain. */
typedef struct {
    Tally tally;
    Request *request;
    GString *replaced; /* the names of the plugins that gave way to new builds */
    bool is_miscompile;
    char *doubt; /* why the absence of the crash proves nothing */
} Attempt;

static void attempt_clear(Attempt *attempt) {
    tally_clear(&attempt->tally);
    request_free(attempt->request);
    if (attempt->replaced)
        g_string_free(attempt->replaced, true);
    g_free(attempt->doubt);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempt, attempt_clear)

static Problem *run_attempt(const Replay *replay, const CrashCase *crash_case, Attempt *attempt) {
    Connection *connection = replay->options.connection;
    Tally *tally = &attempt->tally;
    Problem *problem = tally_run(connection, crash_case, attempt->request, MAX(replay->runs, 0), tally);
    g_free(attempt->doubt);
    attempt->doubt = tally->same || tally->other ? NULL : g_strdup(tally->doubt);
    if (problem || !attempt->replaced->len)
        return problem;
    if (finding_of(tally->telling, NULL, tally->same) == FINDING_NO_SUCH_PASS)
        attempt->doubt = g_strdup("the new build lacks a pass of the case");
    return tally_is_clean(tally)
               ? new_plugins_check_passes(connection, crash_case, attempt->request, &attempt->doubt)
               : NULL;
}

/* `llvm` is NULL for the one that failed. */
static Problem *prepare_attempt(const Replay *replay, const CrashCase *crash_case, const char *llvm,
                                Attempt *attempt) {
    attempt->request = request_copy(crash_case->request);
    attempt->replaced = g_string_new(NULL);
    attempt->is_miscompile = crash_case_is_miscompile(crash_case);
    Problem *problem = llvm ? request_set_from_text(attempt->request, "llvm", llvm) : NULL;
    return problem ? problem
                   : new_plugins_put(replay->options.connection, crash_case, &replay->builds,
                                     attempt->request, attempt->replaced);
}

static Outcome outcome_of(const Attempt *attempt) {
    if (attempt->tally.same)
        return OUTCOME_COMPILER_FAILED;
    return tally_is_clean(&attempt->tally) && !attempt->doubt ? OUTCOME_OK : OUTCOME_OTHER_FAILURE;
}

static const char *verdict_of(Outcome outcome, bool is_in_doubt, bool is_miscompile) {
    return is_in_doubt                          ? "cannot tell"
           : outcome == OUTCOME_OK              ? "fixed"
           : outcome == OUTCOME_COMPILER_FAILED ? (is_miscompile ? "same miscompile" : "same crash")
                                                : "another failure";
}

static char *summary_of(const Replay *replay, const Attempt *attempt) {
    const Tally *tally = &attempt->tally;
    const char *version = json_get_text(tally->telling->details, "llvm_version");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s on LLVM %s: reproduced %d of %d",
                    verdict_of(outcome_of(attempt), attempt->doubt, attempt->is_miscompile),
                    version ? version : "?", tally->same, tally->runs);
    if (attempt->doubt)
        g_string_append_printf(text, "; %s", attempt->doubt);
    else if (tally->other)
        g_string_append_printf(text, "; %d failed in another way", tally->other);
    if (json_object_size(tally->outputs) > 1)
        g_string_append_printf(text, "; the output differs between runs (%zu variants)",
                               json_object_size(tally->outputs));
    if (tally->lacks_new_worker)
        g_string_append(text, "; not tried in a new worker, which takes a token");
    if (tally->heap == HEAP_SCRIBBLED && tally->telling->status != STATUS_OK)
        g_string_append(text, "; seen with --heap scribbled");
    if (attempt->replaced->len)
        g_string_append_printf(text, "; with the new build of %s", attempt->replaced->str);
    else if (replay->plugins)
        g_string_append(text, "; run as recorded, since --plugin is no build of a plugin that it has");
    return g_string_free(text, false);
}

static void print_json(const char *source, const char *verdict, json_t *members) {
    g_autofree char *name = g_strdelimit(g_strdup(verdict), " ", '_');
    g_autoptr(json_t) json = json_pack("{so ss}", "source", json_text(source), "verdict", name);
    json_object_update_new(json, members);
    options_print_json(json);
}

static Outcome tell_verdict(const Replay *replay, const char *source, const Attempt *attempt, json_t *test) {
    const Tally *tally = &attempt->tally;
    Outcome outcome = outcome_of(attempt);
    const char *verdict = verdict_of(outcome, attempt->doubt, attempt->is_miscompile);
    g_autofree char *summary = summary_of(replay, attempt);
    json_set_text(test, "message", summary);
    if (outcome != OUTCOME_OK)
        junit_set_failure(test, verdict, tally->telling);
    const json_t *check = check_report_of(tally->telling);
    if (tally->other && !tally->same && check)
        verdict_print(stderr, source, check, NULL);
    else if (tally->other && !tally->same)
        report_result(tally->telling, source, NULL, NULL);
    if (!replay->options.json) {
        terminal_print(stdout, "%s: %s\n", source, summary);
        return outcome;
    }
    json_t *members =
        json_pack("{si si si si ss sO}", "runs", tally->runs, "reproduced", tally->same, "other_failures",
                  tally->other, "distinct_outputs", (int)json_object_size(tally->outputs), "heap",
                  heap_name(tally->heap), "result", tally->telling->details);
    json_set_text(members, "replaced", attempt->replaced->str);
    json_set_text(members, "doubt", attempt->doubt);
    print_json(source, verdict, members);
    return outcome;
}

static Finding finding_of_attempt(const Attempt *attempt, const Problem *refusal) {
    if (refusal)
        return finding_of(NULL, refusal, false);
    Finding finding = finding_of(attempt->tally.telling, NULL, attempt->tally.same);
    if (attempt->doubt)
        return attempt->tally.doubt ? FINDING_INCONCLUSIVE : FINDING_NO_SUCH_PASS;
    return finding == FINDING_COMPILES && !tally_is_clean(&attempt->tally) ? FINDING_ANOTHER_FAILURE
                                                                           : finding;
}

/* Only a refusal of the caller, or no answer at all, is a problem: the other toolchains would fare alike. */
static Problem *add_row(const Replay *replay, const CrashCase *crash_case, const json_t *toolchain,
                        json_t *rows) {
    const char *llvm = json_text_or_empty(toolchain, "llvm"),
               *version = json_text_or_empty(toolchain, "llvm_version");
    const char *own = json_text_or_empty(json_object_get(crash_case->record, "result"), "llvm_version");
    g_auto(Attempt) attempt = {0};
    if (json_object_get(toolchain, "broken")) {
        g_autoptr(Problem) fault = problem_new(503, "job_lost", "its worker does not start");
        json_array_append_new(rows, history_row(llvm, version, FINDING_NOT_TRIED, NULL, fault, HEAP_SYSTEM));
        return NULL;
    }
    g_autoptr(Problem) problem = prepare_attempt(replay, crash_case, llvm, &attempt);
    if (!problem && request_has_plugins(attempt.request) && !attempt.replaced->len &&
        !history_same_major(version, own))
        problem = problem_new(400, "bad_plugin", "it was built for LLVM %s", own);
    problem = problem ? problem : run_attempt(replay, crash_case, &attempt);
    g_autoptr(Request) second =
        history_second_try(attempt.request, version, finding_of_attempt(&attempt, problem));
    if (second) {
        request_free(attempt.request);
        attempt.request = g_steal_pointer(&second);
        problem_free(problem);
        problem = run_attempt(replay, crash_case, &attempt);
    }
    if (problem && problem->http_status != 400 && problem->http_status < 500)
        return g_steal_pointer(&problem);
    json_t *row = history_row(llvm, version, finding_of_attempt(&attempt, problem),
                              problem ? NULL : attempt.tally.telling, problem, attempt.tally.heap);
    if (!problem && attempt.tally.telling->status == STATUS_OK && json_object_size(attempt.tally.outputs) > 1)
        json_set_text(row, "message", "the output differs between runs");
    json_set_text(row, "message", attempt.doubt);
    json_array_append_new(rows, row);
    return NULL;
}

static bool is_older_than_case(const json_t *row, const CrashCase *crash_case) {
    const char *own = json_text_or_empty(json_object_get(crash_case->record, "result"), "llvm_version"),
               *version = json_text_or_empty(row, "llvm_version");
    return strverscmp(version, own) < 0;
}

/* The verdict is that of the newest release that could run the case. */
static Outcome tell_table(const Replay *replay, const char *source, const CrashCase *crash_case,
                          const json_t *rows, json_t *test) {
    g_autoptr(json_t) sorted = history_sorted(rows);
    const json_t *newest = NULL, *row;
    bool is_in_doubt = true;
    for (size_t i = 0; (row = json_array_get(sorted, i)); i++) {
        Finding finding = history_finding(row);
        bool is_twin =
            g_strcmp0(json_get_text(newest, "llvm_version"), json_get_text(row, "llvm_version")) == 0;
        if (finding > FINDING_ANOTHER_FAILURE && finding < FINDING_NOT_TRIED)
            continue;
        if (!is_twin || history_finding(newest) == FINDING_COMPILES || finding == FINDING_SAME_CRASH)
            newest = row;
        is_in_doubt = history_finding(newest) >= FINDING_NOT_TRIED;
    }
    Finding finding = newest ? history_finding(newest) : FINDING_NOT_TRIED;
    /* A release from before the bug has not mended it. */
    bool is_too_old = finding == FINDING_COMPILES && is_older_than_case(newest, crash_case);
    is_in_doubt |= is_too_old;
    Outcome outcome = finding == FINDING_COMPILES && !is_too_old ? OUTCOME_OK
                      : finding == FINDING_SAME_CRASH            ? OUTCOME_COMPILER_FAILED
                                                                 : OUTCOME_OTHER_FAILURE;
    const char *verdict = verdict_of(outcome, is_in_doubt, crash_case_is_miscompile(crash_case));
    g_autofree char *summary = history_summary(rows), *details = json_dumps(sorted, JSON_INDENT(2));
    json_set_text(test, "message", summary);
    if (outcome != OUTCOME_OK)
        json_object_update_new(
            test, json_pack("{ss ss ss}", "element", "failure", "type", verdict, "details", details));
    if (replay->options.json) {
        print_json(source, verdict,
                   json_pack("{sO so}", "versions", sorted, "history", history_bounds(rows)));
        return outcome;
    }
    terminal_print(stdout, "%s: %s%s%s%s\n", source, verdict, newest ? " on LLVM " : "",
                   json_text_or_empty(newest, "llvm_version"),
                   is_too_old ? ", which is older than the release that failed" : "");
    history_table_print(stdout, rows);
    return outcome;
}

static Outcome tell_problem(const Replay *replay, const char *source, Problem *problem, json_t *test) {
    junit_set_error(test, problem);
    if (!strstr(problem->message, source))
        terminal_print(stderr, "In %s:\n", source);
    return options_fail(&replay->options, problem);
}

static Outcome replay_source(const Replay *replay, const char *source) {
    gint64 began = g_get_monotonic_time();
    g_auto(CrashCase) crash_case = {0};
    g_auto(Attempt) attempt = {0};
    g_autoptr(json_t) rows = json_array();
    Problem *problem = crash_case_load(replay->options.connection, source, &crash_case);
    for (size_t i = 0; !problem && i < json_array_size(replay->toolchains); i++)
        problem = add_row(replay, &crash_case, json_array_get(replay->toolchains, i), rows);
    if (!problem && !replay->toolchains) {
        problem = prepare_attempt(replay, &crash_case, replay->llvm, &attempt);
        problem = problem ? problem : run_attempt(replay, &crash_case, &attempt);
    }
    json_t *test = json_pack("{so sf}", "name", json_text(source), "seconds",
                             (double)(g_get_monotonic_time() - began) / G_USEC_PER_SEC);
    json_array_append_new(replay->tests, test);
    if (problem)
        return tell_problem(replay, source, problem, test);
    return replay->toolchains ? tell_table(replay, source, &crash_case, rows, test)
                              : tell_verdict(replay, source, &attempt, test);
}

static Problem *read_builds(Replay *replay) {
    Problem *problem = NULL;
    for (char **path = replay->plugins; path && *path && !problem; path++)
        problem = path_flag_attach(&replay->builds, "plugin", *path);
    return problem;
}

static Problem *choose_toolchains(Replay *replay) {
    if (!replay->llvm || (!g_str_equal(replay->llvm, "all") && !strchr(replay->llvm, ',')))
        return NULL;
    return toolchain_list_ask(replay->options.connection, replay->llvm, &replay->toolchains);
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
    const GOptionEntry flags[] = {
        {"llvm", 0, 0, G_OPTION_ARG_FILENAME, &replay.llvm,
         "Use this toolchain, not the one that failed; all, or a list with commas, gives a table", "NAME"},
        {"plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &replay.plugins,
         "Use this new build of a case's plugin; may be repeated", "PATH"},
        {"runs", 0, 0, G_OPTION_ARG_INT, &replay.runs, "Run each case this often, in newly started workers",
         "N"},
        {"junit", 0, 0, G_OPTION_ARG_FILENAME, &replay.junit, "Write the verdicts here, as JUnit XML",
         "FILE"},
        {0}};
    Outcome worst;
    if (!options_parse(&replay_command, arguments, flags, NULL, &replay.options, &worst))
        return worst;
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func(g_free);
    Problem *problem = find_sources(&replay, sources);
    problem = problem ? problem : read_builds(&replay);
    problem = problem ? problem : choose_toolchains(&replay);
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
    .summary =
        "Run crashes and miscompiles again; exit with 0 if fixed, 3 for the same, 5 for another failure",
    .examples = "  irmill replay crash.tar.gz --llvm 22\n"
                "  irmill replay crash.tar.gz --llvm all\n"
                "  irmill replay known-crashes/ --plugin ./libMine.so\n"
                "  irmill replay crash.tar.gz --runs 20\n"
                "  irmill replay known-crashes/ --junit replay.xml\n",
    .run = run,
};
