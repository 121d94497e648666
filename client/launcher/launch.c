#include "client/launcher/launch.h"

#include "client/fallback.h"
#include "client/files.h"
#include "client/job.h"
#include "client/launcher/capture.h"
#include "client/launcher/counts.h"
#include "client/launcher/driver.h"
#include "client/launcher/offload.h"
#include "client/launcher/source_name.h"
#include "client/report.h"

/* Each step returns NULL, or why the command must run locally. */
typedef struct {
    char *const *arguments;
    DriverAnswer answer;
    Connection *connection;
    GString *printed[2]; /* for stdout and stderr; it waits, since a local compile would print it again */
    char *source;
    bool has_missed;
    Problem *fatal;
} Attempt;

static void attempt_clear(Attempt *attempt) {
    driver_answer_clear(&attempt->answer);
    g_clear_pointer(&attempt->connection, connection_free);
    for (size_t i = 0; i < G_N_ELEMENTS(attempt->printed); i++)
        g_string_free(attempt->printed[i], true);
    g_free(attempt->source);
}

static void hold_back(GString *printed, const Blob *more) {
    g_string_append_len(printed, blob_bytes(more), (gssize)blob_size(more));
}

static bool is_cc1(char *const *command) {
    return g_strcmp0(command[1], "-cc1") == 0;
}

static char *make_plan(const Attempt *attempt, char *const *cc1, Plan *plan) {
    return plan_make(
        &(PlanOrder){.cc1 = cc1, .arguments = attempt->arguments, .version = attempt->answer.version}, plan);
}

/* Only the GPU's side of one source may take several steps, such as ptxas after clang. */
static char *screen_commands(Attempt *attempt) {
    const GPtrArray *commands = attempt->answer.commands;
    for (guint i = 0; i < commands->len; i++) {
        char *const *command = commands->pdata[i];
        if (!is_cc1(command))
            continue;
        g_auto(Plan) plan = {0};
        char *reason = make_plan(attempt, command, &plan);
        if (reason)
            return reason;
        if (attempt->source && !g_str_equal(attempt->source, plan.source))
            return g_strdup("the command takes several inputs");
        if (commands->len > 1 && !g_strv_contains((const char *const *)command, "-fcuda-is-device"))
            return g_strdup("the command takes several steps, as CUDA and HIP do without --cuda-device-only");
        attempt->source = attempt->source ? attempt->source : g_strdup(plan.source);
    }
    return NULL;
}

/* clang replaces a link, and leaves its target alone. */
static Problem *replace_output(const char *path, const Blob *content) {
    bool is_special = g_str_has_prefix(path, "/dev/") || g_str_has_prefix(path, "/proc/") ||
                      (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR));
    if (!is_special)
        remove(path);
    return files_write(path, content);
}

static char *deliver(Attempt *attempt, const Plan *plan, const Result *result) {
    g_autoptr(Problem) problem = NULL;
    for (guint i = 0; i < plan->writes->len && !problem; i++) {
        const NamedFile *file = file_set_find(&result->artifacts, plan->writes->pdata[i]);
        problem = file ? files_write(plan->writes->pdata[i], file->bytes) : NULL;
    }
    if (!problem && files_is_standard(plan->output))
        hold_back(attempt->printed[0], result->output);
    else if (!problem)
        problem = replace_output(plan->output, result->output);
    g_string_append(attempt->printed[0], json_text_or_empty(result->details, "stdout"));
    g_string_append(attempt->printed[1], json_text_or_empty(result->details, "stderr"));
    attempt->has_missed |= !json_is_true(json_object_get(result->details, "cached"));
    return problem ? g_strdup_printf("an output cannot be written: %s", problem->message) : NULL;
}

static char *compile_on_server(Attempt *attempt, const Plan *plan, Blob *module) {
    g_autoptr(Result) result = NULL;
    Problem *problem = job_run(attempt->connection, plan->request, module, &result);
    if (problem)
        return offload_reason_of(problem, &attempt->fatal);
    g_autofree char *notice = offload_crash_notice(attempt->connection, result, plan->source);
    if (notice)
        fallback_tell("%s", notice);
    char *reason = offload_judge(plan, result, attempt->answer.version, &attempt->fatal);
    return reason ? reason : deliver(attempt, plan, result);
}

static char *run_cc1(Attempt *attempt, guint step) {
    g_auto(Plan) plan = {0};
    char *reason = make_plan(attempt, attempt->answer.commands->pdata[step], &plan);
    if (reason || (reason = plan_read_files(&plan)))
        return reason;
    g_auto(Capture) front_end = {0};
    if (!capture_run(plan.front_end[0], plan.front_end, NULL, &front_end))
        return g_strdup("the front end failed");
    hold_back(attempt->printed[1], front_end.errors);
    g_autoptr(Blob) renamed =
        plan.ignores_folder ? source_name_replace(front_end.output, basename(plan.source)) : NULL;
    Blob *module = renamed ? renamed : front_end.output;
    g_autofree char *name =
        attempt->answer.scratch ? g_strdup_printf("%s.%u", plan.source, step) : g_strdup(plan.output);
    offload_keep_inputs(plan.front_end[0], plan.request, module, name);
    return compile_on_server(attempt, &plan, module);
}

static char *run_tool(Attempt *attempt, char *const *command) {
    g_autofree char *path = g_find_program_in_path(command[0]);
    g_auto(Capture) tool = {0};
    if (!path || !capture_run(path, command, NULL, &tool))
        return g_strdup_printf("%s failed", basename(command[0]));
    hold_back(attempt->printed[0], tool.output);
    hold_back(attempt->printed[1], tool.errors);
    return NULL;
}

static char *run_commands(Attempt *attempt) {
    g_string_append(attempt->printed[1], attempt->answer.warnings->str);
    char *reason = NULL;
    for (guint i = 0; i < attempt->answer.commands->len && !reason; i++) {
        char *const *command = attempt->answer.commands->pdata[i];
        reason = is_cc1(command) ? run_cc1(attempt, i) : run_tool(attempt, command);
    }
    return reason;
}

static char *try_server(const char *path, Attempt *attempt) {
    char *reason = driver_screen(path, attempt->arguments);
    reason = reason ? reason : driver_ask(path, attempt->arguments, &attempt->answer);
    reason = reason ? reason : driver_screen_configuration(&attempt->answer);
    reason = reason ? reason : screen_commands(attempt);
    Problem *problem = reason ? NULL : connection_open_for_build(&attempt->connection);
    if (problem)
        return offload_reason_of(problem, &attempt->fatal);
    reason = reason ? reason : driver_refine(path, attempt->arguments, &attempt->answer);
    return reason ? reason : run_commands(attempt);
}

static void conclude(const Attempt *attempt) {
    fwrite(attempt->printed[0]->str, 1, attempt->printed[0]->len, stdout);
    fwrite(attempt->printed[1]->str, 1, attempt->printed[1]->len, stderr);
    counts_add(attempt->has_missed ? COUNT_MISS : COUNT_HIT, NULL);
    fallback_explain("compiled %s on the server (cache %s)", attempt->source,
                     attempt->has_missed ? "miss" : "hit");
}

Outcome launch(char *const *arguments) {
    g_autofree char *path = fallback_find(arguments[0]);
    if (!path)
        return report_problem(
            problem_with_hint(problem_new(0, "usage", "there is no compiler '%s'", arguments[0]),
                              g_strdup("the compiler comes first, as in `irmill cc clang-22 -c a.c`")));
    Attempt attempt = {.arguments = arguments, .printed = {g_string_new(NULL), g_string_new(NULL)}};
    g_autofree char *reason = try_server(path, &attempt);
    if (!reason)
        conclude(&attempt);
    attempt_clear(&attempt);
    if (!reason)
        return OUTCOME_OK;
    if (attempt.fatal)
        return report_problem(attempt.fatal);
    counts_add(COUNT_LOCAL, reason);
    fallback_explain("running %s locally: %s", arguments[0], reason);
    return report_problem(fallback_exec(path, arguments, NULL));
}
