#include "server/jobs/program.h"

#include "schema/job_protocol.h"
#include "server/common/lock.h"
#include "server/common/log.h"

/* A program that is still being copied does not start; do not try it with every request. */
enum { RETRY_MS = 200 };

struct Program {
    char *toolchain, *path;
    WorkerKind kind;
    const WorkerOptions *options;
    GStrv primed;

    GMutex lock;    /* guards `worker`, and is held only briefly */
    Worker *worker; /* NULL until a build has started */

    GMutex starting; /* is held while a new build starts, and guards the rest */
    GError *fault;   /* of the last try */
    gint64 next_try;
};

Program *program_new(const char *folder, const char *toolchain, WorkerKind kind,
                     const WorkerOptions *options) {
    g_autofree char *file =
        g_strconcat(kind == WORKER_FOR_PLUGINS ? PLUGIN_WORKER_PREFIX : WORKER_PREFIX, toolchain, NULL);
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

void program_prime(Program *program, GStrv targets) {
    program->primed = targets;
    if (program->worker)
        worker_prime(program->worker, targets);
}

Worker *program_peek(Program *program) {
    g_mutex_lock(&program->lock);
    g_autoptr(Worker) worker = program->worker ? worker_ref(program->worker) : NULL;
    g_mutex_unlock(&program->lock);
    return !worker || worker_was_replaced(worker) ? NULL : g_steal_pointer(&worker);
}

static Worker *start_build(Program *program) {
    g_clear_error(&program->fault);
    Worker *worker =
        worker_start(program->toolchain, program->path, program->kind, program->options, &program->fault);
    if (!worker) {
        program->next_try = g_get_monotonic_time() + RETRY_MS * G_TIME_SPAN_MILLISECOND;
        return NULL;
    }
    worker_prime(worker, program->primed);
    g_mutex_lock(&program->lock);
    g_autoptr(Worker) old = program->worker;
    program->worker = worker_ref(worker);
    g_mutex_unlock(&program->lock);
    if (old)
        log_line("%s was replaced; new jobs go to the new program", program->path);
    return worker;
}

Worker *program_acquire(Program *program, GError **error) {
    Worker *worker = program_peek(program);
    if (worker)
        return worker;
    LOCK_UNTIL_RETURN(&program->starting);
    worker = program_peek(program); /* another thread may have been first */
    if (!worker && g_get_monotonic_time() >= program->next_try)
        worker = start_build(program);
    if (!worker)
        g_propagate_error(error, g_error_copy(program->fault));
    return worker;
}
