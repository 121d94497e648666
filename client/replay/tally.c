#include "client/replay/tally.h"

#include "client/job.h"
#include "client/replay/witness.h"

typedef enum { SIGHT_SUCCESS, SIGHT_OTHER_FAILURE, SIGHT_SAME_CRASH } Sight;

void tally_clear(Tally *tally) {
    json_decref(tally->outputs);
    g_free(tally->doubt);
    result_unref(tally->telling);
    *tally = (Tally){0};
}

static Sight sight_of(const CrashCase *crash_case, Heap heap, const Result *result) {
    /* The scribbled heap takes more time and memory, so a limit is the same only on the recorded heap. */
    bool is_comparable = heap == crash_case->request->heap || result->status == STATUS_CRASH;
    const Crash recorded = crash_of_record(crash_case->record), seen = result_crash(result);
    if (is_comparable && crashes_are_same(&recorded, &seen))
        return SIGHT_SAME_CRASH;
    return result->status == STATUS_OK && !seen.signature ? SIGHT_SUCCESS : SIGHT_OTHER_FAILURE;
}

/* Any one layout of memory may hide a crash, so a run goes on through the variants until it shows. */
static Problem *run_once(Connection *connection, const CrashCase *crash_case, const Request *base,
                         Tally *tally) {
    Sight worst = SIGHT_SUCCESS;
    bool is_miscompile = crash_case_is_miscompile(crash_case);
    int i = 0, variants = is_miscompile ? 1 : request_variant_count(base);
    do {
        Request request = request_variant(base, i);
        g_autoptr(Result) result = NULL;
        Problem *problem = is_miscompile
                               ? witness_check(connection, crash_case, &request, &result, &tally->doubt)
                               : job_run_in_full(connection, &request, crash_case->module, &result);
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
        if (result->output && !is_miscompile)
            json_object_set_new(tally->outputs, blob_digest(result->output)->hex, json_true());
    } while (worst != SIGHT_SAME_CRASH && ++i < variants);
    tally->runs++;
    tally->same += worst == SIGHT_SAME_CRASH;
    tally->other += worst == SIGHT_OTHER_FAILURE;
    return NULL;
}

Problem *tally_run(Connection *connection, const CrashCase *crash_case, const Request *request, int runs,
                   Tally *tally) {
    tally_clear(tally);
    tally->outputs = json_object();
    Request base = *request;
    base.cache = CACHE_BYPASS;
    base.fresh_worker |= runs > 0;
    Problem *problem = NULL;
    while (!problem && tally->runs < MAX(runs, 1))
        problem = run_once(connection, crash_case, &base, tally);
    return problem;
}

bool tally_is_clean(const Tally *tally) {
    return !tally->same && !tally->other && !tally->doubt && json_object_size(tally->outputs) <= 1;
}
