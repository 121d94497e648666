#include "client/replay/witness.h"

#include "client/job.h"
#include "schema/check.h"

static char *doubt_of(const json_t *recorded, const json_t *report) {
    const char *message = json_text_or_empty(report, "message");
    if (check_verdict_is(report, CHECK_UNDEFINED_BEHAVIOUR))
        return g_strconcat("the input has undefined behaviour: ", message, NULL);
    if (!check_verdict_is(report, CHECK_SAME))
        return g_strconcat("the check is inconclusive: ", message, NULL);
    if (!check_covers_stage(report, check_stage(recorded)))
        return g_strdup("the back end's code was not run");
    return NULL;
}

/* A check says "same" once anything was compared, so the recorded try is then made by itself. */
static Problem *repeat_try(Connection *connection, const CrashCase *crash_case, const json_t *recorded,
                           Request *narrow, Result **result) {
    if (!check_narrow_to_witness(narrow, recorded))
        return problem_new(0, "unreadable", "the recorded call cannot be repeated");
    g_clear_pointer(result, result_unref);
    return job_run_in_full(connection, narrow, crash_case->module, result);
}

/* Another release of LLVM or of irmill may make up other arguments for that try. Not all that is printed for
 * them can be given again, so a refusal changes nothing. */
static Problem *repeat_arguments(Connection *connection, const CrashCase *crash_case, const json_t *recorded,
                                 Request *narrow, Result **result) {
    const char *arguments = json_text_or_empty(recorded, "arguments");
    if (!*arguments || narrow->arguments)
        return NULL;
    g_autoptr(Result) again = NULL;
    g_autoptr(Problem) problem = request_set_from_text(narrow, "arguments", arguments);
    problem = problem ? problem : job_run_in_full(connection, narrow, crash_case->module, &again);
    if (problem)
        return g_str_equal(problem->code, "invalid_value") ? NULL : g_steal_pointer(&problem);
    if (result_crash(again).signature) {
        result_unref(*result);
        *result = g_steal_pointer(&again);
    }
    return NULL;
}

Problem *witness_check(Connection *connection, const CrashCase *crash_case, const Request *request,
                       Result **result, char **doubt) {
    const json_t *reports = json_object_get(json_object_get(crash_case->record, "result"), "reports");
    const json_t *recorded = json_object_get(reports, "check");
    g_autoptr(Request) narrow = request_copy(request);
    Problem *problem = job_run_in_full(connection, request, crash_case->module, result);
    if (!problem && check_verdict_is(check_report_of(*result), CHECK_SAME))
        problem = repeat_try(connection, crash_case, recorded, narrow, result);
    if (!problem && check_verdict_is(check_report_of(*result), CHECK_SAME))
        problem = repeat_arguments(connection, crash_case, recorded, narrow, result);
    if (problem || (*result)->status != STATUS_OK || result_crash(*result).signature)
        return problem;
    char *reason = doubt_of(recorded, check_report_of(*result));
    if (reason) {
        g_free(*doubt);
        *doubt = reason;
    }
    return NULL;
}
