#include "client/launcher/launch.h"

#include "client/fallback.h"
#include "client/files.h"
#include "client/job.h"
#include "client/launcher/capture.h"
#include "client/launcher/plan.h"
#include "client/report.h"

/* Each step returns NULL, or why the command must run locally. */
typedef struct {
    DriverAnswer answer;
    Plan plan;
    Capture front_end;
    Connection *connection;
    Result *result;
    Problem *problem;
} Attempt;

static void attempt_clear(Attempt *attempt) {
    driver_answer_clear(&attempt->answer);
    plan_clear(&attempt->plan);
    capture_clear(&attempt->front_end);
    g_clear_pointer(&attempt->connection, connection_free);
    g_clear_pointer(&attempt->result, result_unref);
    g_clear_pointer(&attempt->problem, problem_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempt, attempt_clear)

static char *keep_problem(Attempt *attempt, Problem *problem) {
    attempt->problem = problem;
    return problem ? g_strdup(problem->message) : NULL;
}

/* Only clang can word a back end's diagnostic as clang does, or apply -Werror and pragmas to it. */
static char *judge_result(const Result *result, const char *clang_version) {
    const char *version = json_get_text(result->details, "llvm_version");
    if (g_strcmp0(version, clang_version) != 0)
        return g_strdup_printf("clang is %s, but the server's LLVM is %s", clang_version,
                               version ? version : "unknown");
    const json_t *first = json_array_get(json_object_get(result->details, "diagnostics"), 0);
    const char *words = first ? json_get_text(first, "message") : json_get_text(result->details, "stderr");
    if (words)
        return g_strdup_printf("the back end says: %.*s", (int)strcspn(words, "\n"), words);
    if (result->artifacts.count)
        return g_strdup_printf("the back end writes '%s'", result->artifacts.items[0].name);
    if (result->status != STATUS_OK)
        return g_strdup_printf("the job ended with the status %s", status_names[result->status]);
    return NULL;
}

static char *compile_on_server(Attempt *attempt) {
    const Plan *plan = &attempt->plan;
    char *reason = keep_problem(attempt, connection_open_for_build(&attempt->connection));
    if (reason)
        return reason;
    if (!capture_run(plan->front_end[0], plan->front_end, &attempt->front_end))
        return g_strdup("the front end failed");
    reason = keep_problem(
        attempt, job_run(attempt->connection, plan->request, attempt->front_end.output, &attempt->result));
    return reason ? reason : judge_result(attempt->result, attempt->answer.version);
}

/* The front end's warnings have waited until now, since a local compile would print them again. */
static char *deliver(Attempt *attempt) {
    char *reason = keep_problem(attempt, files_write(attempt->plan.object, attempt->result->output));
    if (reason)
        return reason;
    const Blob *warnings = attempt->front_end.errors;
    fwrite(blob_bytes(warnings), 1, blob_size(warnings), stderr);
    fallback_explain("compiled %s on the server", attempt->plan.source);
    return NULL;
}

static char *try_server(const char *path, char *const *arguments, Attempt *attempt) {
    char *reason = driver_screen(path, arguments);
    if (!reason)
        reason = driver_ask(path, arguments, &attempt->answer);
    if (!reason)
        reason = driver_screen_configuration(&attempt->answer);
    if (!reason)
        reason = plan_make(&attempt->answer, &attempt->plan);
    if (!reason)
        reason = compile_on_server(attempt);
    return reason ? reason : deliver(attempt);
}

Outcome launch(char *const *arguments) {
    g_autofree char *path = fallback_find(arguments[0]);
    if (!path)
        return report_problem(
            problem_with_hint(problem_new(0, "usage", "there is no compiler '%s'", arguments[0]),
                              g_strdup("the compiler comes first, as in `irmill cc clang-22 -c a.c`")));
    g_auto(Attempt) attempt = {0};
    g_autofree char *reason = try_server(path, arguments, &attempt);
    if (!reason)
        return OUTCOME_OK;
    if (attempt.problem && problem_is_no_answer(attempt.problem) && !fallback_is_allowed())
        return report_problem(g_steal_pointer(&attempt.problem));
    fallback_explain("running %s locally: %s", arguments[0], reason);
    return report_problem(fallback_exec(path, arguments, NULL));
}
