#include "server/jobs/program.h"

#include "schema/job_protocol.h"
#include "server/common/lock.h"
#include "server/common/log.h"
#include "server/jobs/build_stamp.h"

/* A file that does not start is not tried with every request. One that has changed is. Requests that
 * concern all toolchains wait for a try, so a slow one is followed by a longer pause. */
enum { FIRST_RETRY_MS = 200, LAST_RETRY_MS = 60000, PAUSE_PER_TRY = 10 };

struct Program {
    char *toolchain, *path;
    WorkerKind kind;
    const WorkerOptions *options;
    bool stays_ready;
    GStrv primed;

    GMutex lock;    /* guards `worker`, and is held only briefly */
    Worker *worker; /* NULL until a build has started */

    GMutex starting;    /* is held while a new build starts, and guards the rest */
    GError *fault;      /* of the last try */
    BuildStamp *faulty; /* the file of that try */
    gint64 next_try, retry_ms;
};

Program *program_new(const char *folder, const char *toolchain, WorkerKind kind,
                     const WorkerOptions *options) {
    static const char *const prefixes[] = {[WORKER_PLAIN] = WORKER_PREFIX,
                                           [WORKER_FOR_PLUGINS] = PLUGIN_WORKER_PREFIX,
                                           [WORKER_FOR_CLANG] = CLANG_WORKER_PREFIX};
    g_autofree char *file = g_strconcat(prefixes[kind], toolchain, NULL);
    Program *program = g_new(Program, 1);
    *program = (Program){.toolchain = g_strdup(toolchain),
                         .path = g_build_filename(folder, file, NULL),
                         .kind = kind,
                         .options = options};
    g_mutex_init(&program->lock);
    g_mutex_init(&program->starting);
    return program;
}

void program_free(Program *program) {
    worker_unref(program->worker);
    g_mutex_clear(&program->lock);
    g_mutex_clear(&program->starting);
    g_clear_error(&program->fault);
    build_stamp_free(program->faulty);
    g_free(program->toolchain);
    g_free(program->path);
    g_strfreev(program->primed);
    g_free(program);
}

const char *program_path(const Program *program) {
    return program->path;
}

bool program_exists(const Program *program) {
    return g_file_test(program->path, G_FILE_TEST_EXISTS);
}

/* The last build that started, or NULL. */
static Worker *latest(Program *program) {
    LOCK_UNTIL_RETURN(&program->lock);
    return program->worker ? worker_ref(program->worker) : NULL;
}

void program_keep_ready(Program *program, GStrv targets) {
    g_autoptr(Worker) worker = program_acquire(program, NULL);
    program->stays_ready = true;
    program->primed = targets;
    if (worker)
        worker_prime(worker, targets);
}

Worker *program_peek(Program *program) {
    g_autoptr(Worker) worker = latest(program);
    return !worker || worker_was_replaced(worker) ? NULL : g_steal_pointer(&worker);
}

static void install(Program *program, Worker *worker) {
    if (program->stays_ready)
        worker_prime(worker, program->primed);
    g_mutex_lock(&program->lock);
    g_autoptr(Worker) old = program->worker;
    program->worker = worker_ref(worker);
    g_mutex_unlock(&program->lock);
    if (old)
        log_line("%s was replaced; new jobs go to the new program", program->path);
}

/* With `starting` held. */
static Worker *start_build(Program *program) {
    BuildStamp *file = build_stamp_new(program->path);
    bool has_failed = program->fault && build_stamps_equal(file, program->faulty);
    build_stamp_free(program->faulty);
    program->faulty = file;
    if (has_failed && g_get_monotonic_time() < program->next_try)
        return NULL;
    g_clear_error(&program->fault);
    gint64 began = g_get_monotonic_time();
    Worker *worker =
        worker_start(program->toolchain, program->path, program->kind, program->options, &program->fault);
    if (worker) {
        install(program, worker);
        return worker;
    }
    log_line("%s", program->fault->message);
    program->retry_ms = has_failed ? MIN(program->retry_ms * 2, LAST_RETRY_MS) : FIRST_RETRY_MS;
    gint64 now = g_get_monotonic_time();
    program->next_try = now + MAX(program->retry_ms * G_TIME_SPAN_MILLISECOND, (now - began) * PAUSE_PER_TRY);
    return NULL;
}

static Worker *acquire(Program *program, bool is_for_a_job, GError **error) {
    Worker *worker = program_peek(program);
    if (worker)
        return worker;
    LOCK_UNTIL_RETURN(&program->starting);
    worker = program_peek(program); /* another thread may have been first */
    if (worker)
        return worker;
    worker = start_build(program);
    if (!worker)
        g_propagate_error(error, g_error_copy(program->fault));
    else if (!is_for_a_job)
        program_rest_if_idle(program, 0);
    return worker;
}

Worker *program_acquire(Program *program, GError **error) {
    return acquire(program, true, error);
}

Worker *program_describe(Program *program, GError **error) {
    return acquire(program, false, error);
}

bool program_has_started(Program *program) {
    LOCK_UNTIL_RETURN(&program->lock);
    return program->worker != NULL;
}

void program_rest_if_idle(Program *program, int64_t idle_ms) {
    g_autoptr(Worker) worker = program->stays_ready ? NULL : latest(program);
    if (worker)
        worker_rest_if_idle(worker, idle_ms);
}
