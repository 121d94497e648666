#include "server/jobs/worker.h"

#include "server/common/error.h"
#include "server/common/lock.h"
#include "server/common/log.h"
#include "server/jobs/job_files.h"
#include "server/jobs/missing_symbol.h"
#include "server/jobs/priming.h"
#include "server/jobs/warm_process.h"

#include <errno.h>

enum {
    RUNS_OF_A_KILLED_JOB = 2,
    RESTART_PATIENCE_MS = 5000,
    RETRY_PAUSE_MS = 10,
    DESCRIBE_TIMEOUT_MS = 60000,
    DESCRIBE_MEMORY_MB = 512,
    LARGEST_DESCRIPTION = 4 << 20,
};

struct Worker {
    WorkerKind kind;
    const WorkerOptions *options;
    BuildStamp *build;
    json_t *description;
    Blob *description_text;
    char *identity;
    _Atomic bool is_resting;

    GMutex lock;         /* guards the rest */
    WarmProcess *warm;   /* NULL while it rests */
    WarmProcess *primed; /* may be NULL */
    int running_jobs;
    gint64 last_used;
};

static _Atomic int64_t primed_jobs;

/* One try at a job, in one process. */
typedef struct {
    JobProcess *process;
    JobReport *report;
    JobEnd end;
} Run;

static void run_clear(Run *run) {
    g_clear_pointer(&run->process, job_process_free);
    g_clear_pointer(&run->report, job_report_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static Run run_once(WarmProcess *warm, const Assignment *assignment) {
    Run run = {warm_process_take(warm, assignment->shape), job_report_new(), JOB_NEVER_BEGAN};
    if (!run.process)
        return run;
    job_process_begin(run.process, assignment);
    warm_process_refill(warm);
    run.end = job_process_await(run.process, assignment, run.report);
    return run;
}

/* Spares may have died while they waited, so it goes on until one takes the assignment or says why not. A
 * program that ends before it has described itself gets no such patience. */
static Run run_assignment(WarmProcess *warm, const Assignment *assignment) {
    gint64 deadline = g_get_monotonic_time() + RESTART_PATIENCE_MS * G_TIME_SPAN_MILLISECOND;
    for (;;) {
        Run run = run_once(warm, assignment);
        bool is_broken = assignment->task == TASK_DESCRIBE && warm_process_first_end(warm);
        if (run.end != JOB_NEVER_BEGAN || is_broken || *job_report_stderr(run.report) ||
            g_get_monotonic_time() > deadline)
            return run;
        run_clear(&run);
        g_usleep(RETRY_PAUSE_MS * G_TIME_SPAN_MILLISECOND);
    }
}

static void note_files(Result *result) {
    const json_t *missed = json_object_get(json_object_get(result->details, "reports"), "files_not_found");
    const Diagnostic note = {
        .severity = SEVERITY_NOTE, .stage = STAGE_OUTPUT, .message = DIAGNOSTIC_OF_FILES};
    if (result->artifacts.count || json_array_size(missed))
        json_array_append_new(json_object_get(result->details, "diagnostics"), diagnostic_to_json(&note));
}

/* NULL if the job was lost. */
static Result *result_of(Run *run, const Request *request, size_t output_limit) {
    g_autoptr(Result) result = job_report_result(run->report, request, run->end == JOB_TIMED_OUT);
    if (result && !status_is_failure(result->status)) {
        g_autoptr(Blob) written = job_process_take_output(run->process, output_limit);
        if (!written || !job_report_share_out(run->report, written, result))
            return NULL;
    }
    if (result && request->drop_in)
        note_files(result);
    return g_steal_pointer(&result);
}

static json_t *ask_for_description(Worker *worker, const char *path, Libraries *libraries, GError **error) {
    Assignment assignment = {.task = TASK_DESCRIBE,
                             .timeout_ms = DESCRIBE_TIMEOUT_MS,
                             .memory_mb = DESCRIBE_MEMORY_MB,
                             .output_limit = LARGEST_DESCRIPTION,
                             .cancel_fd = -1};
    g_auto(FileSet) set = libraries_select_all(libraries);
    if (!job_files_attach(&(FileSet){0}, &set, assignment.attachments)) {
        fail(error, "cannot hand the device libraries to %s: %s", path, g_strerror(errno));
        return NULL;
    }
    g_autoptr(Blob) G_GNUC_UNUSED file_list = assignment.attachments[ATTACHMENT_FILE_LIST];
    g_auto(Run) run = run_assignment(worker->warm, &assignment);
    g_autoptr(Result) result = result_of(&run, &(Request){0}, LARGEST_DESCRIPTION);
    if (!result || !result->output) {
        g_autofree char *reason = g_strstrip(g_strdup(job_report_stderr(run.report)));
        const char *end = warm_process_first_end(worker->warm);
        g_autofree char *silence = g_strconcat("it ", end ? end : "gives no answer", NULL);
        fail(error, "%s cannot run a job: %s%s", path, *reason ? reason : silence,
             strstr(reason, "seccomp") ? " (" WORKER_UNSANDBOXED_FLAG " runs jobs without one)" : "");
        return NULL;
    }
    g_autoptr(json_t) description =
        json_loadb(blob_bytes(result->output), blob_size(result->output), 0, NULL);
    if (json_integer_value(json_object_get(description, "protocol")) != JOB_PROTOCOL_VERSION) {
        fail(error, "%s belongs to another release of irmill", path);
        return NULL;
    }
    json_object_del(description, "protocol");
    return g_steal_pointer(&description);
}

/* Adds the kinds that the daemon makes of the worker's outputs. "none" stays the last. */
static void add_planned_kinds(json_t *kinds, const CudaTools *tools) {
    g_auto(GStrv) own = json_to_texts(kinds);
    bool has_ptxas = tools && cuda_tools_path(tools, CUDA_PTXAS);
    if (has_ptxas)
        json_array_insert_new(kinds, json_array_size(kinds) - 1, json_string(emit_names[EMIT_CUBIN]));
    if ((has_ptxas && cuda_tools_path(tools, CUDA_FATBINARY)) ||
        (own && g_strv_contains((const char *const *)own, emit_names[EMIT_HSACO])))
        json_array_insert_new(kinds, json_array_size(kinds) - 1, json_string(emit_names[EMIT_FATBIN]));
}

Worker *worker_start(const char *name, const char *path, WorkerKind kind, const WorkerOptions *options,
                     GError **error) {
    g_autoptr(Worker) worker = g_atomic_rc_box_new0(Worker);
    worker->kind = kind;
    worker->options = options;
    worker->build = build_stamp_new(path);
    g_mutex_init(&worker->lock);
    worker->warm = warm_process_start(worker->build, options, NULL, error);
    g_autoptr(json_t) description =
        worker->warm ? ask_for_description(worker, path, options->libraries, error) : NULL;
    if (!description)
        return NULL;
    if (kind != WORKER_PLAIN)
        build_stamp_add_library(worker->build, warm_process_pid(worker->warm));
    worker->last_used = g_get_monotonic_time();
    add_planned_kinds(json_object_get(description, "emit"), options->cuda_tools);
    worker->description = json_pack("{so}", "llvm", json_text(name));
    json_object_update_missing(worker->description, description);
    g_autofree char *text = json_to_text(worker->description);
    worker->description_text = blob_copy(text, strlen(text));
    json_object_del(worker->description, "targets"); /* most of it, and ten times as large as its text */
    /* Without the sandbox a job can read files, so its results must never answer for a confined one. */
    worker->identity = g_strjoin(" ", worker_llvm_version(worker), json_get_text(description, "build_id"),
                                 json_get_text(description, "default_triple"),
                                 options->unsandboxed ? "unsandboxed" : NULL, NULL);
    return g_steal_pointer(&worker);
}

/* With the lock held. */
static bool wake(Worker *worker, GError **error) {
    if (!worker->warm)
        worker->warm = warm_process_start(worker->build, worker->options, NULL, error);
    worker->is_resting = !worker->warm;
    return worker->warm != NULL;
}

void worker_prime(Worker *worker, char *const *targets) {
    g_autoptr(GError) error = NULL;
    LOCK_UNTIL_RETURN(&worker->lock);
    if (wake(worker, &error) && targets)
        worker->primed = warm_process_start(worker->build, worker->options, targets, &error);
    if (error)
        log_line("%s", error->message);
}

void worker_rest_if_idle(Worker *worker, int64_t idle_ms) {
    g_mutex_lock(&worker->lock);
    bool is_idle = !worker->running_jobs &&
                   g_get_monotonic_time() - worker->last_used >= idle_ms * G_TIME_SPAN_MILLISECOND;
    WarmProcess *ending = is_idle ? g_steal_pointer(&worker->warm) : NULL;
    worker->is_resting = !worker->warm;
    g_mutex_unlock(&worker->lock);
    warm_process_unref(ending);
}

int64_t worker_primed_jobs(void) {
    return primed_jobs;
}

Worker *worker_ref(Worker *worker) {
    return g_atomic_rc_box_acquire(worker);
}

static void clear_worker(void *box) {
    Worker *worker = box;
    warm_process_unref(worker->primed);
    warm_process_unref(worker->warm);
    build_stamp_free(worker->build);
    g_mutex_clear(&worker->lock);
    json_decref(worker->description);
    blob_unref(worker->description_text);
    g_free(worker->identity);
}

void worker_unref(Worker *worker) {
    if (worker)
        g_atomic_rc_box_release_full(worker, clear_worker);
}

WorkerKind worker_kind(const Worker *worker) {
    return worker->kind;
}

const char *worker_name(const Worker *worker) {
    return json_get_text(worker->description, "llvm");
}

const char *worker_llvm_version(const Worker *worker) {
    return json_get_text(worker->description, "llvm_version");
}

const char *worker_identity(const Worker *worker) {
    return worker->identity;
}

json_t *worker_description(const Worker *worker) {
    return worker->description;
}

Blob *worker_description_text(const Worker *worker) {
    return worker->description_text;
}

bool worker_was_replaced(const Worker *worker) {
    return build_stamp_is_stale(worker->build) ||
           (worker->is_resting && !g_file_test(build_stamp_path(worker->build), G_FILE_TEST_EXISTS));
}

static Blob *request_as_blob(const Request *request) {
    g_autoptr(json_t) json = request_to_json(request);
    char *text = json_to_text(json);
    return blob_take(text, strlen(text), NULL);
}

static Assignment assignment_for(const JobOrder *order, Blob *request_text) {
    return (Assignment){
        .task = TASK_COMPILE,
        .shape = request_runs_its_output(order->request) ? JOB_WITH_RUNNER : JOB_ALONE,
        .attachments = {[ATTACHMENT_REQUEST] = request_text, [ATTACHMENT_MODULE] = order->module},
        .timeout_ms = order->request->timeout_ms,
        .memory_mb = order->request->memory_mb,
        .output_limit = order->output_limit,
        .cancel_fd = order->cancel_fd};
}

/* NULL without a `problem` if the job was lost. */
static Result *conclude(const Worker *worker, Run *run, const JobOrder *order, Problem **problem) {
    if (run->end == JOB_NEVER_BEGAN)
        *problem =
            problem_new(503, "job_lost", "the worker for LLVM %s cannot start a job", worker_name(worker));
    else if (run->end == JOB_CANCELLED)
        *problem = problem_new(503, "cancelled", "the job was cancelled");
    else if (job_report_refusal(run->report))
        *problem = problem_copy(job_report_refusal(run->report));
    return *problem ? NULL : result_of(run, order->request, order->output_limit);
}

static Result *run_job(const Worker *worker, WarmProcess *warm, const Assignment *assignment,
                       const JobOrder *order, bool is_last_run, Problem **problem) {
    g_auto(Run) run = run_assignment(warm, assignment);
    if (order->cpu_us && run.process)
        *order->cpu_us += job_process_cpu_us(run.process);
    Result *result = conclude(worker, &run, order, problem);
    if (!result && !*problem && request_has_plugins(order->request))
        *problem = missing_symbol_refusal(order->request, job_report_stderr(run.report));
    /* A plugin can do this at will, and a 503 would have clients and proxies send it again and again. */
    if (!result && !*problem && is_last_run && request_has_plugins(order->request)) {
        job_report_blame_plugin(run.report);
        result = result_of(&run, order->request, order->output_limit);
    }
    primed_jobs += result && worker->kind == WORKER_PLAIN && job_report_was_primed(run.report);
    if (result && result->status == STATUS_OK)
        job_process_retire(g_steal_pointer(&run.process));
    return result;
}

/* A job reports its own crashes, so one that ends in silence was killed from outside. */
static Result *run_until_reported(const Worker *worker, WarmProcess *warm, const Assignment *assignment,
                                  const JobOrder *order, Problem **problem) {
    for (int runs = 1; runs <= RUNS_OF_A_KILLED_JOB; runs++) {
        Result *result = run_job(worker, warm, assignment, order, runs == RUNS_OF_A_KILLED_JOB, problem);
        if (result || *problem)
            return result;
        log_line("a job of LLVM %s ended without a report", worker_name(worker));
    }
    *problem =
        problem_new(503, "job_lost", "the job's process was killed twice; the server may be short of memory");
    return NULL;
}

static WarmProcess *process_for(Worker *worker, const Request *request, GError **error) {
    if (request->fresh_worker) {
        WorkerOptions for_one_job = *worker->options;
        for_one_job.spares = 1;
        return warm_process_start(worker->build, &for_one_job, NULL, error);
    }
    LOCK_UNTIL_RETURN(&worker->lock);
    if (worker->primed && priming_suits(request))
        return warm_process_ref(worker->primed);
    return wake(worker, error) ? warm_process_ref(worker->warm) : NULL;
}

static void count_job(Worker *worker, int change) {
    LOCK_UNTIL_RETURN(&worker->lock);
    worker->running_jobs += change;
    worker->last_used = g_get_monotonic_time();
}

Result *worker_run(Worker *worker, const JobOrder *order, Problem **problem) {
    g_autoptr(Blob) request_text = request_as_blob(order->request);
    Assignment assignment = assignment_for(order, request_text);
    if (!job_files_attach(&order->request->files, order->libraries, assignment.attachments)) {
        *problem = problem_new(503, "job_lost", "cannot hand the job its files: %s", g_strerror(errno));
        return NULL;
    }
    g_autoptr(Blob) G_GNUC_UNUSED file_list = assignment.attachments[ATTACHMENT_FILE_LIST];
    g_autoptr(GError) error = NULL;
    count_job(worker, 1);
    g_autoptr(WarmProcess) warm = process_for(worker, order->request, &error);
    *problem = error ? problem_new(503, "job_lost", "cannot start a new worker: %s", error->message) : NULL;
    Result *result = warm ? run_until_reported(worker, warm, &assignment, order, problem) : NULL;
    count_job(worker, -1);
    return result;
}
