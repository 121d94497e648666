/* Plans of several jobs, on a real worker, scheduler and cache. */
#include "server/compile/plan.h"
#include "server/compile/steps.h"
#include "server/compile/tally.h"

#include <glib/gstdio.h>

/* More jobs than the queue has room for. */
enum { WIDTH = 6 };

static Compiler compiler;

typedef struct {
    Entry *entry;
    Problem *problem;
} Outcome;

static GAsyncQueue *outcomes;

static void on_over(G_GNUC_UNUSED void *data, Entry *entry, const Problem *problem) {
    Outcome outcome = {entry ? entry_ref(entry) : NULL, problem ? problem_copy(problem) : NULL};
    g_async_queue_push(outcomes, g_memdup2(&outcome, sizeof outcome));
}

static void outcome_free(Outcome *outcome) {
    entry_unref(outcome->entry);
    problem_free(outcome->problem);
    g_free(outcome);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outcome, outcome_free)

/* `title` stands for the step in the plan's key. */
static Plan *start(const char *title, const char *module, PlanStep *step) {
    g_auto(Task) task = {.request = request_new(),
                         .module = blob_copy(module, strlen(module)),
                         .owner = {.name = "tester", .jobs = 2, .limits = compiler.settings}};
    g_assert_null(compile_settle(&compiler, &task, MAY_WAIT));
    task.id = entry_id_of_kind("tests", title, blob_digest(task.module));
    return plan_start(&compiler, &task, step, on_over, NULL);
}

static Outcome *run(const char *title, const char *module, PlanStep *step) {
    g_autoptr(Plan) plan = start(title, module, step);
    return g_async_queue_pop(outcomes);
}

static int64_t jobs_run(void) {
    int64_t count = 0;
    for (Status status = 0; status < STATUS_COUNT; status++)
        count += tally()->finished[status];
    return count;
}

static bool is_cached(const Outcome *outcome) {
    return cache_has(compiler.cache, &outcome->entry->id);
}

/* Compiles the module under WIDTH names, and then the list of those that the outputs give. */
static Result *spread_and_join(Plan *plan, Entry *const *entries, size_t count, Problem **problem) {
    if (plan_state(plan))
        return result_ref(entries[0]->result);
    for (int i = 0; !count && i < WIDTH && !*problem; i++) {
        char name[] = {(char)('a' + i), '\0'};
        *problem = plan_ask(plan, &(Request){.name = name}, plan_task(plan)->module);
    }
    if (!count)
        return NULL;
    GString *names = g_string_new("source_filename = \"");
    for (size_t i = 0; i < count; i++)
        g_string_append_c(names, blob_bytes(entries[i]->result->output)[strlen("; ModuleID = '")]);
    g_string_append_c(names, '"');
    g_autoptr(Blob) joined = blob_copy(names->str, names->len);
    plan_set_state(plan, g_string_free(names, false), g_free);
    *problem = plan_ask(plan, &(Request){0}, joined);
    return NULL;
}

static void test_rounds(void) {
    int64_t before = jobs_run();
    g_autoptr(Outcome) first = run("rounds", "; rounds", spread_and_join);
    g_assert_null(first->problem);
    const Blob *output = first->entry->result->output;
    g_assert_nonnull(g_strstr_len(blob_bytes(output), (gssize)blob_size(output), "\"abcdef\""));
    g_assert_true(is_cached(first));
    g_assert_cmpint(jobs_run() - before, ==, WIDTH + 1);

    g_autoptr(Outcome) second = run("same jobs", "; rounds", spread_and_join);
    g_assert_true(second->entry->result == first->entry->result);
    g_assert_cmpint(jobs_run() - before, ==, WIDTH + 1);
}

static Result *survive_a_crash(Plan *plan, Entry *const *entries, size_t count, Problem **problem) {
    if (count) {
        g_assert_cmpint(entries[0]->result->status, ==, STATUS_CRASH);
        return result_ref(entries[1]->result);
    }
    char passes[] = "trigger-crash-module";
    g_assert_null(plan_ask(plan, &(Request){.passes = passes}, plan_task(plan)->module));
    *problem = plan_ask(plan, &(Request){0}, plan_task(plan)->module);
    return NULL;
}

static void test_failed_job(void) {
    g_autoptr(Outcome) outcome = run("failed job", "; failed job", survive_a_crash);
    g_assert_cmpint(outcome->entry->result->status, ==, STATUS_OK);
    g_assert_false(is_cached(outcome));
}

/* Its jobs take minutes. */
static Result *two_slow_jobs(Plan *plan, G_GNUC_UNUSED Entry *const *entries, size_t count,
                             Problem **problem) {
    g_assert_cmpuint(count, ==, 0);
    g_assert_null(plan_ask(plan, &(Request){.emit = EMIT_ASM}, plan_task(plan)->module));
    *problem = plan_ask(plan, &(Request){.emit = EMIT_OBJ}, plan_task(plan)->module);
    return NULL;
}

static Result *slow_and_refused(Plan *plan, G_GNUC_UNUSED Entry *const *entries, size_t count,
                                Problem **problem) {
    g_assert_cmpuint(count, ==, 0);
    char cpu[] = "no-such-cpu";
    g_assert_null(plan_ask(plan, &(Request){.emit = EMIT_ASM}, plan_task(plan)->module));
    *problem = plan_ask(plan, &(Request){.emit = EMIT_ASM, .cpu = cpu}, plan_task(plan)->module);
    return NULL;
}

static char *slow_module(void) {
    char *text = NULL;
    g_assert_true(g_file_get_contents("tests/inputs/x86-aggregate-slow.ll", &text, NULL, NULL));
    return text;
}

static void await_cancelled(int64_t count) {
    for (int i = 0; i < 30000 && (tally()->cancelled < count || scheduler_stats(compiler.scheduler).running);
         i++)
        g_usleep(G_TIME_SPAN_MILLISECOND);
    g_assert_cmpint(tally()->cancelled, ==, count);
    g_assert_cmpint(scheduler_stats(compiler.scheduler).waiters, ==, 0);
}

static void test_sharing_and_leaving(void) {
    g_autofree char *module = slow_module();
    int64_t cancelled = tally()->cancelled;
    g_autoptr(Plan) first = start("first", module, two_slow_jobs),
                    second = start("second", module, two_slow_jobs);
    SchedulerStats stats = scheduler_stats(compiler.scheduler);
    g_assert_cmpint(stats.waiters, ==, 4);
    g_assert_cmpint(stats.running + stats.queued, ==, 2);
    g_assert_true(plan_withdraw(first));
    g_assert_cmpint(tally()->cancelled, ==, cancelled);
    g_assert_true(plan_withdraw(second));
    await_cancelled(cancelled + 2);
    g_assert_null(g_async_queue_try_pop(outcomes));
}

static void test_refused_job(void) {
    g_autofree char *module = slow_module();
    int64_t cancelled = tally()->cancelled;
    g_autoptr(Outcome) outcome = run("refused", module, slow_and_refused);
    g_assert_cmpstr(outcome->problem->field, ==, "cpu");
    await_cancelled(cancelled + 1);
}

static void remove_folder(const char *path) {
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        g_remove(file);
    }
    g_rmdir(path);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/plan/rounds", test_rounds);
    g_test_add_func("/plan/failed-job", test_failed_job);
    g_test_add_func("/plan/sharing-and-leaving", test_sharing_and_leaving);
    g_test_add_func("/plan/refused-job", test_refused_job);

    g_autofree char *scratch = g_dir_make_tmp("irmill-test-XXXXXX", NULL);
    g_autofree char *db = g_build_filename(scratch, "db", NULL),
                    *build = g_test_build_filename(G_TEST_BUILT, "..", NULL);
    const char *arguments[] = {"irmilld", "--workers=2", "--queue-size=2", "--prime=none", NULL};
    g_autoptr(Settings) settings = settings_read((char **)arguments, NULL);
    Database *database = database_open(db, NULL);
    Libraries *libraries = libraries_find(settings, NULL);
    WorkerOptions options = {.spares = 2, .libraries = libraries, .primed = settings->prime};
    compiler = (Compiler){.settings = settings,
                          .libraries = libraries,
                          .toolchains = toolchains_start(build, NULL, &options, NULL),
                          .cache = cache_open(database, settings->cache_size, settings->hot_cache_size),
                          .crashes = crash_store_open(database, settings),
                          .scheduler = scheduler_start(settings, NULL)};
    g_assert_nonnull(compiler.toolchains);
    outcomes = g_async_queue_new();
    int status = g_test_run();

    scheduler_drain(compiler.scheduler);
    scheduler_free(compiler.scheduler);
    crash_store_close(compiler.crashes);
    cache_close(compiler.cache);
    toolchains_stop(compiler.toolchains);
    libraries_free(libraries);
    database_close(database);
    remove_folder(scratch);
    return status;
}
