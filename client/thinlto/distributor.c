#include "client/thinlto/distributor.h"

#include "client/batch.h"
#include "client/fallback.h"
#include "client/files.h"
#include "client/launcher/capture.h"
#include "client/launcher/counts.h"
#include "client/launcher/driver.h"
#include "client/launcher/offload.h"
#include "client/report.h"
#include "client/thinlto/back_end.h"
#include "client/thinlto/lost_options.h"
#include "schema/stock_tools.h"
#include "support/cores.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    JobList list;
    char *compiler;
    DriverAnswer answer;
    Plan plan;    /* of any one job */
    char *reason; /* why all of them run here, or NULL */
    sem_t cores;
    _Atomic bool has_failed;
    _Atomic size_t local_jobs;
} Link;

/* What came of one job. */
typedef struct {
    char *reason, *notice;
    Problem *fatal;
    Result *result;
    Capture local;
} Turn;

static void link_clear(Link *link) {
    plan_clear(&link->plan);
    driver_answer_clear(&link->answer);
    job_list_clear(&link->list);
    g_free(link->compiler);
    g_free(link->reason);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Link, link_clear)

static void turn_clear(Turn *turn) {
    g_free(turn->reason);
    g_free(turn->notice);
    problem_free(turn->fatal);
    g_clear_pointer(&turn->result, result_unref);
    capture_clear(&turn->local);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Turn, turn_clear)

/* The jobs differ only in their files, so the driver is asked once. */
static char *make_plan(Link *link, const ThinJob *job) {
    if (!job->module)
        return g_strdup("the jobs have a form that is not known");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)link->list.common);
    g_strv_builder_add_many(builder, job->module, CC1_INDEX_FLAG THIN_INDEX_NAME, "-o", job->output, NULL);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    DriverAnswer *answer = &link->answer;
    char *reason = driver_screen(link->compiler, arguments);
    reason = reason ? reason : driver_ask(link->compiler, arguments, answer);
    reason = reason ? reason : driver_screen_configuration(answer);
    if (reason)
        return reason;
    if (answer->commands->len > 1 || answer->warnings->len)
        return g_strdup("the driver takes several steps, or has a warning");
    const PlanOrder order = {answer->commands->pdata[0], arguments, answer->version, .is_thin = true};
    reason = plan_make(&order, &link->plan);
    if (!reason && link->plan.writes->len)
        return g_strdup("each back end writes a second file");
    return reason ? reason : plan_read_files(&link->plan);
}

static char *try_server(Link *link, Connection *connection, const ThinJob *job, Turn *turn) {
    if (link->reason || !job->module)
        return g_strdup(link->reason ? link->reason : "the job has a form that is not known");
    Problem *problem = NULL;
    char *reason = back_end_run(connection, link->plan.request, &link->list, job, &turn->result, &problem);
    if (reason || problem)
        return reason ? reason : offload_reason_of(problem, &turn->fatal);
    turn->notice = offload_crash_notice(connection, turn->result, job->module);
    reason = offload_judge(&link->plan, turn->result, link->answer.version, &turn->fatal);
    if (!reason)
        turn->fatal = files_write(job->output, turn->result->output);
    return reason;
}

static bool run_here(Link *link, const ThinJob *job, Turn *turn) {
    link->local_jobs++;
    TEMP_FAILURE_RETRY(sem_wait(&link->cores));
    bool succeeded = capture_run(link->compiler, job->command, NULL, &turn->local);
    sem_post(&link->cores);
    return succeeded;
}

static void report_turn(const ThinJob *job, const Turn *turn, bool was_hit) {
    const char *name = job->module ? job->module : job->inputs[0];
    if (turn->reason) {
        fallback_explain("running the back end of %s locally: %s", name, turn->reason);
        fwrite(blob_bytes(turn->local.output), 1, blob_size(turn->local.output), stdout);
        fwrite(blob_bytes(turn->local.errors), 1, blob_size(turn->local.errors), stderr);
    } else {
        fallback_explain("compiled %s on the server (cache %s)", name, was_hit ? "hit" : "miss");
        fputs(json_text_or_empty(turn->result->details, "stdout"), stdout);
        fputs(json_text_or_empty(turn->result->details, "stderr"), stderr);
    }
    counts_add(turn->reason ? COUNT_LOCAL : was_hit ? COUNT_HIT : COUNT_MISS, turn->reason);
}

static Outcome run_job(Batch *batch, Connection *connection, size_t item, void *data) {
    Link *link = data;
    const ThinJob *job = &g_array_index(link->list.jobs, ThinJob, item);
    g_auto(Turn) turn = {0};
    turn.reason = try_server(link, connection, job, &turn);
    g_assert(turn.reason || turn.fatal || turn.result);
    bool succeeded = !turn.fatal && (!turn.reason || run_here(link, job, &turn));
    bool was_hit = succeeded && !turn.reason && json_is_true(json_object_get(turn.result->details, "cached"));
    batch_begin_report(batch, item, was_hit);
    if (turn.notice)
        fallback_tell("%s", turn.notice);
    /* A refused token would be told once for each job. */
    if (turn.fatal)
        return atomic_exchange(&link->has_failed, true) ? OUTCOME_BAD_INPUT
                                                        : report_problem(g_steal_pointer(&turn.fatal));
    report_turn(job, &turn, was_hit);
    return succeeded ? OUTCOME_OK : OUTCOME_BAD_INPUT;
}

static void print_counts(const void *data) {
    const Link *link = data;
    fprintf(stderr, "%u back ends, of which %zu ran here", link->list.jobs->len, link->local_jobs);
}

static off_t size_of(const ThinJob *job) {
    struct stat file;
    return stat(job->inputs[0], &file) == 0 ? file.st_size : 0;
}

/* A long job that starts last would keep the link waiting. */
static int largest_first(const void *a, const void *b) {
    off_t first = size_of(a), second = size_of(b);
    return (first < second) - (first > second);
}

static Problem *prepare(Link *link, const char *path) {
    g_autoptr(Blob) text = NULL;
    Problem *problem = files_read(path, &text);
    problem = problem ? problem : job_list_parse(text, &link->list);
    if (problem || !link->list.jobs->len)
        return problem;
    if (!(link->compiler = fallback_find(link->list.common[0])))
        return problem_new(0, "usage", "there is no compiler '%s'", link->list.common[0]);
    g_array_sort(link->list.jobs, largest_first);
    link->reason = make_plan(link, &g_array_index(link->list.jobs, ThinJob, 0));
    return NULL;
}

Outcome distribute(Connection *connection, const char *path, unsigned jobs) {
    g_auto(Link) link = {0};
    Problem *problem = prepare(&link, path);
    if (problem || !link.list.jobs->len)
        return problem ? report_problem(problem) : OUTCOME_OK;
    lost_options_warn();
    unsigned cores = cores_available("/");
    sem_init(&link.cores, 0, cores);
    const BatchPlan plan = {.items = link.list.jobs->len,
                            .threads = link.reason ? cores : jobs,
                            .summarizes = isatty(STDERR_FILENO),
                            .work = run_job,
                            .data = &link,
                            .print_counts = print_counts};
    Outcome outcome = batch_run(&plan, connection);
    sem_destroy(&link.cores);
    return outcome;
}
