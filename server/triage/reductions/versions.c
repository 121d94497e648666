#include "server/triage/reductions/versions.h"

#include "schema/check.h"
#include "schema/history.h"

/* One toolchain's turn, which may have a thread of its own. */
typedef struct {
    Search search; /* borrows all but its fault */
    const char *name;
    int variants;
    json_t *row;
} Turn;

/* An entry or a refusal; neither if the job could not run. */
typedef struct {
    Entry *entry;
    Problem *refusal;
    Finding finding;
    Heap heap;
} Sighting;

static void sighting_clear(Sighting *sighting) {
    g_clear_pointer(&sighting->entry, entry_unref);
    g_clear_pointer(&sighting->refusal, problem_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sighting, sighting_clear)

static void look(Search *search, Worker *worker, const Request *request, Sighting *seen) {
    sighting_clear(seen);
    seen->heap = request->heap;
    seen->entry = search_run(search, &(Trial){.request = request, .worker = worker}, &seen->refusal);
    const Result *result = seen->entry ? seen->entry->result : NULL;
    const Crash crash = result_crash(result), witness = result_crash(search->witness->result);
    bool is_same = witness.kind == FAILURE_MISCOMPILE ? crashes_are_same(&crash, &witness)
                                                      : g_strcmp0(crash.signature, witness.signature) == 0;
    seen->finding = result || seen->refusal ? finding_of(result, seen->refusal, is_same) : FINDING_NOT_TRIED;
}

/* A check finds no difference once anything was compared, which need not be the call that went wrong. */
static void look_at_witness(Search *search, Worker *worker, const Request *request, Sighting *seen) {
    const json_t *witness = check_report_of(search->witness->result);
    if (!check_verdict_is(witness, CHECK_MISCOMPILE) || seen->finding != FINDING_COMPILES)
        return;
    g_autoptr(Request) narrow = request_copy(request);
    bool can_repeat = check_narrow_to_witness(narrow, witness);
    if (can_repeat)
        look(search, worker, narrow, seen);
    if (seen->finding == FINDING_COMPILES &&
        (!can_repeat || !check_covers_stage(check_report_of(seen->entry->result), search->stage)))
        seen->finding = FINDING_INCONCLUSIVE;
}

static bool may_hide_crash(const Sighting *seen) {
    return seen->finding == FINDING_COMPILES ||
           (seen->finding == FINDING_ANOTHER_FAILURE && seen->entry->result->status == STATUS_CRASH);
}

static json_t *try_worker(Turn *turn, Worker *worker) {
    const char *version = worker_llvm_version(worker);
    const Request *request = turn->search.best.request;
    g_auto(Sighting) telling = {0};
    look(&turn->search, worker, request, &telling);
    g_autoptr(Request) second = history_second_try(request, version, telling.finding);
    if (second)
        look(&turn->search, worker, request = second, &telling);
    look_at_witness(&turn->search, worker, request, &telling);
    for (int i = 1; i < turn->variants && may_hide_crash(&telling); i++) {
        const Request variant = request_variant(request, i);
        g_auto(Sighting) seen = {0};
        look(&turn->search, worker, &variant, &seen);
        if (seen.finding == FINDING_SAME_CRASH || telling.finding == FINDING_COMPILES) {
            sighting_clear(&telling);
            telling = seen;
            seen = (Sighting){0};
        }
    }
    if (telling.finding == FINDING_NOT_TRIED)
        return NULL;
    return history_row(turn->name, version, telling.finding, telling.entry ? telling.entry->result : NULL,
                       telling.refusal, telling.heap);
}

/* Known without starting its worker. */
static bool is_of_other_major(const Search *search, const char *name) {
    g_autoptr(GPtrArray) others =
        toolchains_beyond(search->compiler->toolchains, search->witness->llvm, true);
    g_ptr_array_extend_and_steal(
        others, toolchains_beyond(search->compiler->toolchains, search->witness->llvm, false));
    return g_ptr_array_find_with_equal_func(others, name, g_str_equal, NULL);
}

static void take_turn(void *data, G_GNUC_UNUSED void *shared) {
    Turn *turn = data;
    const Search *search = &turn->search;
    bool is_tied = request_fits_one_release(search->best.request);
    if (search_has_stopped(search) || (is_tied && is_of_other_major(search, turn->name)))
        return;
    g_autoptr(Problem) problem = NULL;
    g_autoptr(Worker) worker = toolchains_acquire(search->compiler->toolchains, turn->name, &problem);
    if (worker &&
        (!is_tied || history_same_major(worker_llvm_version(worker), search->witness->llvm_version)))
        turn->row = try_worker(turn, worker);
    problem_free(search->fault);
}

static void keep_quiet(G_GNUC_UNUSED const Search *search, G_GNUC_UNUSED void *data) {}

json_t *versions_try(Search *search, int variants) {
    const char *const *names = toolchains_names(search->compiler->toolchains);
    guint count = g_strv_length((char **)names);
    g_autofree Turn *turns = g_new(Turn, count);
    int threads = (int)CLAMP(MIN(search->best.owner.jobs, search->compiler->settings->workers), 1, count);
    GThreadPool *pool = g_thread_pool_new(take_turn, NULL, threads, true, NULL);
    for (guint i = 0; i < count; i++) {
        turns[i] = (Turn){.search = *search, .name = names[i], .variants = variants};
        turns[i].search.fault = NULL;
        turns[i].search.tests = 0;
        turns[i].search.on_progress = keep_quiet;
        if (pool && g_thread_pool_get_num_threads(pool))
            g_thread_pool_push(pool, &turns[i], NULL);
        else
            take_turn(&turns[i], NULL);
    }
    if (pool)
        g_thread_pool_free(pool, false, true);
    json_t *rows = json_array();
    for (guint i = 0; i < count; i++) {
        search->tests += turns[i].search.tests;
        if (turns[i].row)
            json_array_append_new(rows, turns[i].row);
    }
    search->on_progress(search, search->data);
    return rows;
}
