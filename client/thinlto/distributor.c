#include "client/thinlto/distributor.h"

#include "client/batch.h"
#include "client/fallback.h"
#include "client/files.h"
#include "client/launcher/capture.h"
#include "client/launcher/counts.h"
#include "client/launcher/offload.h"
#include "client/report.h"
#include "client/thinlto/back_end.h"
#include "client/thinlto/linker.h"
#include "client/thinlto/survey.h"
#include "client/thinlto/target.h"
#include "schema/stock_tools.h"
#include "support/cores.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

/* Jobs of one relocation model differ only in their files, so the driver is asked once for all of them. */
typedef struct {
    bool is_made;
    DriverAnswer answer;
    Plan plan;
    char *reason; /* why they run here, or NULL */
} Setup;

typedef struct {
    JobList list;
    GStrv linker;
    GHashTable *survey; /* or NULL */
    char *compiler;
    bool *is_pic;    /* by job */
    Setup setups[2]; /* by that */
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
    for (Setup *setup = link->setups; setup < link->setups + G_N_ELEMENTS(link->setups); setup++) {
        plan_clear(&setup->plan);
        driver_answer_clear(&setup->answer);
        g_free(setup->reason);
    }
    job_list_clear(&link->list);
    g_free(link->compiler);
    g_strfreev(link->linker);
    g_clear_pointer(&link->survey, g_hash_table_unref);
    g_free(link->is_pic);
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

static char *make_plan(const Link *link, const ThinJob *job, bool is_pic, Setup *setup) {
    if (!job->module)
        return g_strdup("the jobs have a form that is not known");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)link->list.common);
    g_strv_builder_add_many(builder, job->module, CC1_INDEX_FLAG THIN_INDEX_NAME, "-o", job->output, NULL);
    g_auto(GStrv) listed = g_strv_builder_end(builder), arguments = target_command(listed, is_pic);
    char *reason = target_ask_driver(link->compiler, arguments, link->linker, &setup->answer);
    if (reason)
        return reason;
    const PlanOrder order = {setup->answer.commands->pdata[0], arguments, setup->answer.version,
                             .is_thin = true};
    reason = plan_make(&order, &setup->plan);
    if (!reason && setup->plan.writes->len)
        return g_strdup("each back end writes a second file");
    return reason ? reason : plan_read_files(&setup->plan);
}

static char *try_server(const Link *link, const Setup *setup, Connection *connection, const ThinJob *job,
                        Turn *turn) {
    if (setup->reason || !job->module)
        return g_strdup(setup->reason ? setup->reason : "the job has a form that is not known");
    Problem *problem = NULL;
    char *reason = back_end_run(connection, setup->plan.request, &link->list, job, &turn->result, &problem);
    if (reason || problem)
        return reason ? reason : offload_reason_of(problem, &turn->fatal);
    turn->notice = offload_crash_notice(connection, turn->result, job->module);
    reason = offload_judge(&setup->plan, turn->result, setup->answer.version, &turn->fatal);
    if (!reason)
        turn->fatal = files_write(job->output, turn->result->output);
    return reason;
}

static bool run_here(Link *link, const ThinJob *job, bool is_pic, Turn *turn) {
    link->local_jobs++;
    TEMP_FAILURE_RETRY(sem_wait(&link->cores));
    g_auto(GStrv) command = target_command(job->command, is_pic);
    g_auto(DriverAnswer) answer = {0};
    g_autofree char *needs_driver = target_ask_driver(link->compiler, command, link->linker, &answer);
    char **words = needs_driver ? command : answer.commands->pdata[0];
    bool succeeded = capture_run(needs_driver ? link->compiler : words[0], words, NULL, &turn->local);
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
    bool is_pic = link->is_pic[item];
    turn.fatal = link->survey ? survey_mend_index(link->survey, job) : NULL;
    if (!turn.fatal)
        turn.reason = try_server(link, &link->setups[is_pic], connection, job, &turn);
    g_assert(turn.reason || turn.fatal || turn.result);
    bool succeeded = !turn.fatal && (!turn.reason || run_here(link, job, is_pic, &turn));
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
    link->linker = linker_find_arguments();
    link->survey = survey_take(&link->list);
    link->is_pic = g_new(bool, link->list.jobs->len);
    for (guint i = 0; i < link->list.jobs->len; i++) {
        const ThinJob *job = &g_array_index(link->list.jobs, ThinJob, i);
        link->is_pic[i] = target_is_pic(&link->list, link->linker, job);
        Setup *setup = &link->setups[link->is_pic[i]];
        if (!setup->is_made)
            setup->reason = make_plan(link, job, link->is_pic[i], setup);
        setup->is_made = true;
    }
    return NULL;
}

static void warn_of_differences(const Link *link) {
    linker_warn_of_lost_options(link->linker);
    const char *cause = !link->survey ? "lld's files have a form that is not known"
                        : target_is_mips(link->list.common)
                            ? "clang takes the ABI flags of MIPS from its own options"
                            : NULL;
    if (cause)
        fallback_tell("irmill: warning: %s, so this binary may differ from lld's own\n", cause);
}

Outcome distribute(Connection *connection, const char *path, unsigned jobs, bool warns) {
    g_auto(Link) link = {0};
    Problem *problem = prepare(&link, path);
    if (problem || !link.list.jobs->len)
        return problem ? report_problem(problem) : OUTCOME_OK;
    if (warns)
        warn_of_differences(&link);
    unsigned cores = cores_available("/");
    sem_init(&link.cores, 0, cores);
    const BatchPlan plan = {.items = link.list.jobs->len,
                            .threads = link.setups[link.is_pic[0]].reason ? cores : jobs,
                            .summarizes = isatty(STDERR_FILENO),
                            .work = run_job,
                            .data = &link,
                            .print_counts = print_counts};
    Outcome outcome = batch_run(&plan, connection);
    sem_destroy(&link.cores);
    return outcome;
}
