#include "server/jobs/worker.h"

#include "server/error.h"
#include "server/jobs/warm_process.h"

enum {
    RUNS_OF_A_KILLED_JOB = 2,
    RESTART_PATIENCE_MS = 5000,
    RETRY_PAUSE_MS = 10,
    DESCRIBE_TIMEOUT_MS = 60000,
    DESCRIBE_MEMORY_MB = 512,
    LARGEST_DESCRIPTION = 4 << 20,
};

struct Worker {
    WarmProcess *warm;
    json_t *description;
    char *identity;
};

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

/* Spares may have died while they waited, so it goes on until one takes the assignment or says why not. */
static Run run_assignment(Worker *worker, const Assignment *assignment) {
    gint64 deadline = g_get_monotonic_time() + RESTART_PATIENCE_MS * G_TIME_SPAN_MILLISECOND;
    for (;;) {
        Run run = {warm_process_take(worker->warm), job_report_new(), JOB_NEVER_BEGAN};
        if (run.process)
            run.end = job_process_run(run.process, assignment, run.report);
        if (run.end != JOB_NEVER_BEGAN || *job_report_stderr(run.report) || g_get_monotonic_time() > deadline)
            return run;
        run_clear(&run);
        g_usleep(RETRY_PAUSE_MS * G_TIME_SPAN_MILLISECOND);
    }
}

static void attach_libraries(Assignment *assignment, const LibrarySet *set) {
    memcpy(assignment->attachments + ATTACHMENT_LIBRARIES, set->files, sizeof set->files);
}

/* NULL if the job was lost. */
static Result *result_of(Run *run, const Request *request, size_t output_limit) {
    g_autoptr(Result) result = job_report_result(run->report, request, run->end == JOB_TIMED_OUT);
    if (result && result->status == STATUS_OK) {
        result->output = job_process_take_output(run->process, output_limit);
        if (!result->output)
            return NULL;
    }
    return g_steal_pointer(&result);
}

static json_t *ask_for_description(Worker *worker, const char *path, Libraries *libraries, GError **error) {
    Assignment assignment = {.task = TASK_DESCRIBE,
                             .timeout_ms = DESCRIBE_TIMEOUT_MS,
                             .memory_mb = DESCRIBE_MEMORY_MB,
                             .output_limit = LARGEST_DESCRIPTION,
                             .cancel_fd = -1};
    g_auto(LibrarySet) set = libraries_select_all(libraries);
    attach_libraries(&assignment, &set);
    g_auto(Run) run = run_assignment(worker, &assignment);
    g_autoptr(Result) result = result_of(&run, &(Request){0}, LARGEST_DESCRIPTION);
    if (!result || !result->output) {
        g_autofree char *reason = g_strstrip(g_strdup(job_report_stderr(run.report)));
        fail(error, "%s cannot run a job: %s%s", path, *reason ? reason : "it gives no answer",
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

Worker *worker_start(const char *name, const char *path, const WorkerOptions *options, GError **error) {
    g_autoptr(Worker) worker = g_atomic_rc_box_new0(Worker);
    worker->warm = warm_process_start(path, options, error);
    g_autoptr(json_t) description =
        worker->warm ? ask_for_description(worker, path, options->libraries, error) : NULL;
    if (!description)
        return NULL;
    worker->description = json_pack("{so}", "llvm", json_text(name));
    json_object_update_missing(worker->description, description);
    /* Without the sandbox a job can read files, so its results must never answer for a confined one. */
    worker->identity = g_strjoin(" ", worker_llvm_version(worker), json_get_text(description, "build_id"),
                                 json_get_text(description, "default_triple"),
                                 options->unsandboxed ? "unsandboxed" : NULL, NULL);
    return g_steal_pointer(&worker);
}

Worker *worker_ref(Worker *worker) {
    return g_atomic_rc_box_acquire(worker);
}

static void clear_worker(void *box) {
    Worker *worker = box;
    g_clear_pointer(&worker->warm, warm_process_stop);
    json_decref(worker->description);
    g_free(worker->identity);
}

void worker_unref(Worker *worker) {
    if (worker)
        g_atomic_rc_box_release_full(worker, clear_worker);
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

bool worker_was_replaced(const Worker *worker) {
    return warm_process_was_replaced(worker->warm);
}

static Blob *request_as_blob(const Request *request) {
    g_autoptr(json_t) json = request_to_json(request);
    char *text = json_to_text(json);
    return blob_take(text, strlen(text), NULL);
}

static Result *run_order(Worker *worker, const JobOrder *order, Problem **problem) {
    const Request *request = order->request;
    g_autoptr(Blob) request_text = request_as_blob(request);
    Assignment assignment = {
        .task = TASK_COMPILE,
        .attachments = {[ATTACHMENT_REQUEST] = request_text, [ATTACHMENT_MODULE] = order->module},
        .timeout_ms = request->timeout_ms,
        .memory_mb = request->memory_mb,
        .output_limit = order->output_limit,
        .cancel_fd = order->cancel_fd};
    attach_libraries(&assignment, order->libraries);

    /* A job reports its own crashes, so one that ends in silence was killed from outside. */
    for (int runs = 0; runs < RUNS_OF_A_KILLED_JOB; runs++) {
        g_auto(Run) run = run_assignment(worker, &assignment);
        if (run.end == JOB_NEVER_BEGAN) {
            *problem = problem_new(503, "job_lost", "the worker for LLVM %s cannot start a job",
                                   worker_name(worker));
            return NULL;
        }
        if (run.end == JOB_CANCELLED) {
            *problem = problem_new(503, "cancelled", "the job was cancelled");
            return NULL;
        }
        if (job_report_refusal(run.report)) {
            *problem = problem_copy(job_report_refusal(run.report));
            return NULL;
        }
        Result *result = result_of(&run, request, order->output_limit);
        if (result)
            return result;
    }
    *problem =
        problem_new(503, "job_lost", "the job's process was killed twice; the server may be short of memory");
    return NULL;
}

Result *worker_run(Worker *worker, const JobOrder *order, Problem **problem) {
    if (!order->request->fresh_worker)
        return run_order(worker, order, problem);
    g_autoptr(GError) error = NULL;
    Worker twin = *worker;
    twin.warm = warm_process_start_twin(worker->warm, &error);
    if (!twin.warm) {
        *problem = problem_new(503, "job_lost", "cannot start a new worker: %s", error->message);
        return NULL;
    }
    Result *result = run_order(&twin, order, problem);
    warm_process_stop(twin.warm);
    return result;
}
