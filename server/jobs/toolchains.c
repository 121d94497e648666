#include "server/jobs/toolchains.h"

#include "schema/job_protocol.h"
#include "server/common/error.h"
#include "server/common/lock.h"
#include "server/common/log.h"
#include "server/jobs/priming.h"
#include "support/nearest.h"

/* A program that is still being copied does not start; do not try it with every request. */
enum { REPLACEMENT_RETRY_MS = 200 };

typedef struct {
    char *name, *path;
    GStrv primed;
    GMutex lock; /* guards `worker`, and is held only briefly */
    Worker *worker;
    GMutex replacing; /* is held while a new program starts, and guards `next_try` */
    gint64 next_try;
} Toolchain;

struct Toolchains {
    GPtrArray *all; /* the default first */
    const char **names;
    WorkerOptions options;
};

static void toolchain_free(void *user) {
    Toolchain *toolchain = user;
    worker_unref(toolchain->worker);
    g_mutex_clear(&toolchain->lock);
    g_mutex_clear(&toolchain->replacing);
    g_free(toolchain->name);
    g_free(toolchain->path);
    g_strfreev(toolchain->primed);
    g_free(toolchain);
}

/* Leaves out what editors and package managers put beside a program, such as NAME.dpkg-new and NAME~. */
static bool is_toolchain_name(const char *name) {
    return *name && !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_")];
}

static bool start_all(Toolchains *toolchains, const char *folder, GError **error) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    for (const char *file; listing && (file = g_dir_read_name(listing));) {
        if (!g_str_has_prefix(file, WORKER_PREFIX) || !is_toolchain_name(file + strlen(WORKER_PREFIX)))
            continue;
        Toolchain *toolchain = g_new0(Toolchain, 1);
        g_ptr_array_add(toolchains->all, toolchain);
        g_mutex_init(&toolchain->lock);
        g_mutex_init(&toolchain->replacing);
        toolchain->name = g_strdup(file + strlen(WORKER_PREFIX));
        toolchain->path = g_build_filename(folder, file, NULL);
        toolchain->worker = worker_start(toolchain->name, toolchain->path, &toolchains->options, error);
        if (!toolchain->worker)
            return false;
    }
    if (listing && !toolchains->all->len)
        fail(error, "there is no " WORKER_PREFIX "NN in %s", folder);
    return toolchains->all->len > 0;
}

/* The default, then by falling version, then by name, which puts "22" before "22-asserts". */
static int compare_toolchains(const void *first, const void *second, void *default_name) {
    const Toolchain *a = *(Toolchain *const *)first, *b = *(Toolchain *const *)second;
    int order = (g_strcmp0(b->name, default_name) == 0) - (g_strcmp0(a->name, default_name) == 0);
    if (!order)
        order = strverscmp(worker_llvm_version(b->worker), worker_llvm_version(a->worker));
    return order ? order : strcmp(a->name, b->name);
}

Toolchains *toolchains_start(const char *folder, const char *default_name, const WorkerOptions *options,
                             GError **error) {
    Toolchains *toolchains = g_new(Toolchains, 1);
    *toolchains = (Toolchains){.all = g_ptr_array_new_with_free_func(toolchain_free), .options = *options};
    if (start_all(toolchains, folder, error)) {
        g_ptr_array_sort_with_data(toolchains->all, compare_toolchains, (void *)default_name);
        toolchains->names = g_new0(const char *, toolchains->all->len + 1);
        for (guint i = 0; i < toolchains->all->len; i++) {
            Toolchain *toolchain = toolchains->all->pdata[i];
            toolchains->names[i] = toolchain->name;
            toolchain->primed = priming_targets(options->primed, toolchain->name, i == 0);
            worker_prime(toolchain->worker, toolchain->primed);
        }
        if (!default_name || g_strcmp0(default_name, toolchains->names[0]) == 0)
            return toolchains;
        fail(error, "there is no " WORKER_PREFIX "%s in %s", default_name, folder);
    }
    toolchains_stop(toolchains);
    return NULL;
}

void toolchains_stop(Toolchains *toolchains) {
    g_ptr_array_unref(toolchains->all);
    g_free((void *)toolchains->names);
    g_free(toolchains);
}

const char *const *toolchains_names(const Toolchains *toolchains) {
    return toolchains->names;
}

/* NULL if its program has been replaced. */
static Worker *current_worker(Toolchain *toolchain) {
    g_mutex_lock(&toolchain->lock);
    g_autoptr(Worker) worker = worker_ref(toolchain->worker);
    g_mutex_unlock(&toolchain->lock);
    return worker_was_replaced(worker) ? NULL : g_steal_pointer(&worker);
}

static Worker *start_replacement(Toolchain *toolchain, const WorkerOptions *options) {
    LOCK_UNTIL_RETURN(&toolchain->replacing);
    Worker *worker = current_worker(toolchain); /* another thread may have been first */
    if (worker || g_get_monotonic_time() < toolchain->next_try)
        return worker;
    g_autoptr(GError) error = NULL;
    worker = worker_start(toolchain->name, toolchain->path, options, &error);
    if (!worker) {
        log_line("%s", error->message);
        toolchain->next_try = g_get_monotonic_time() + REPLACEMENT_RETRY_MS * G_TIME_SPAN_MILLISECOND;
        return NULL;
    }
    worker_prime(worker, toolchain->primed);
    log_line("%s was replaced; new jobs go to the new program", toolchain->path);
    g_mutex_lock(&toolchain->lock);
    Worker *old = toolchain->worker;
    toolchain->worker = worker_ref(worker);
    g_mutex_unlock(&toolchain->lock);
    worker_unref(old);
    return worker;
}

static Toolchain *find(const Toolchains *toolchains, const char *name, Problem **problem) {
    for (guint i = 0; i < toolchains->all->len; i++)
        if (!name || strcmp(name, toolchains->names[i]) == 0)
            return toolchains->all->pdata[i];
    g_autofree char *offered = g_strjoinv(", ", (char **)toolchains->names);
    *problem = problem_with_hint(
        problem_in_field("unknown_llvm", "llvm", "this server has no LLVM '%s'; it has %s", name, offered),
        nearest_hint_among(name, toolchains->names));
    return NULL;
}

Worker *toolchains_peek(Toolchains *toolchains, const char *name, Problem **problem) {
    Toolchain *toolchain = find(toolchains, name, problem);
    return toolchain ? current_worker(toolchain) : NULL;
}

Worker *toolchains_acquire(Toolchains *toolchains, const char *name, Problem **problem) {
    Toolchain *toolchain = find(toolchains, name, problem);
    if (!toolchain)
        return NULL;
    Worker *worker = current_worker(toolchain);
    if (!worker && !(worker = start_replacement(toolchain, &toolchains->options)))
        *problem =
            problem_new(503, "job_lost", "the worker for LLVM %s was replaced by one that does not start",
                        toolchain->name);
    return worker;
}
