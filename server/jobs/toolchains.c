#include "server/jobs/toolchains.h"

#include "schema/job_protocol.h"
#include "server/common/error.h"
#include "server/common/lock.h"
#include "server/jobs/priming.h"
#include "server/jobs/program.h"
#include "support/nearest.h"

#include <sys/stat.h>

enum { LOOKS_PER_IDLE_TIME = 4, SHORTEST_NAP_MS = 10, LONGEST_NAP_MS = 60000 };

typedef struct {
    char *name;
    char *version; /* of its LLVM at start-up, as far as the order needs it; empty if unknown */
    Program *programs[WORKER_KIND_COUNT];
} Toolchain;

struct Toolchains {
    GPtrArray *all; /* the newest first */
    Toolchain *usual;
    const char **names;
    WorkerOptions options;

    GThread *warden; /* lets idle workers rest; may be NULL */
    GMutex lock;     /* guards `stopping` */
    GCond stop_asked;
    bool stopping;
};

static void toolchain_free(void *user) {
    Toolchain *toolchain = user;
    for (WorkerKind kind = 0; kind < WORKER_KIND_COUNT; kind++)
        program_free(toolchain->programs[kind]);
    g_free(toolchain->name);
    g_free(toolchain->version);
    g_free(toolchain);
}

/* Leaves out what editors and package managers put beside a program, such as NAME.dpkg-new and NAME~. */
static bool is_toolchain_name(const char *name) {
    return *name && !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_")];
}

static bool is_number(const char *name) {
    return !name[strspn(name, G_CSET_DIGITS)];
}

static int64_t major_of(const Toolchain *toolchain) {
    return g_ascii_strtoll(toolchain->version, NULL, 10);
}

static bool list_all(Toolchains *toolchains, const char *folder, GError **error) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    for (const char *file; listing && (file = g_dir_read_name(listing));) {
        if (!g_str_has_prefix(file, WORKER_PREFIX) || !is_toolchain_name(file + strlen(WORKER_PREFIX)))
            continue;
        Toolchain *toolchain = g_new0(Toolchain, 1);
        g_ptr_array_add(toolchains->all, toolchain);
        toolchain->name = g_strdup(file + strlen(WORKER_PREFIX));
        toolchain->version = g_strdup(is_number(toolchain->name) ? toolchain->name : "");
        for (WorkerKind kind = 0; kind < WORKER_KIND_COUNT; kind++)
            toolchain->programs[kind] = program_new(folder, toolchain->name, kind, &toolchains->options);
    }
    if (listing && !toolchains->all->len)
        fail(error, "there is no " WORKER_PREFIX "NN in %s", folder);
    return toolchains->all->len > 0;
}

static Toolchain *named(const Toolchains *toolchains, const char *name) {
    for (guint i = 0; i < toolchains->all->len; i++)
        if (g_str_equal(name, ((Toolchain *)toolchains->all->pdata[i])->name))
            return toolchains->all->pdata[i];
    return NULL;
}

static void ask_version(Toolchain *toolchain) {
    g_autoptr(Worker) worker = toolchain ? program_describe(toolchain->programs[WORKER_PLAIN], NULL) : NULL;
    if (!worker)
        return;
    g_free(toolchain->version);
    toolchain->version = g_strdup(worker_llvm_version(worker));
}

/* By falling version, then by name, which puts "22" before "22-asserts". */
static int compare_toolchains(const void *first, const void *second) {
    const Toolchain *a = *(Toolchain *const *)first, *b = *(Toolchain *const *)second;
    int order = strverscmp(b->version, a->version);
    return order ? order : strcmp(a->name, b->name);
}

/* A name that is a number gives the major version. Any other worker must be asked, and so must its rival. */
static void sort_by_version(Toolchains *toolchains) {
    for (guint i = 0; i < toolchains->all->len; i++) {
        Toolchain *toolchain = toolchains->all->pdata[i];
        if (is_number(toolchain->name))
            continue;
        ask_version(toolchain);
        g_autofree char *major = g_strdup_printf("%" G_GINT64_FORMAT, major_of(toolchain));
        ask_version(named(toolchains, major));
    }
    g_ptr_array_sort(toolchains->all, compare_toolchains);
}

static Toolchain *start_default(Toolchains *toolchains, const char *folder, const char *name,
                                GError **error) {
    g_autoptr(GError) first_fault = NULL;
    for (guint i = 0; i < toolchains->all->len; i++) {
        Toolchain *toolchain = toolchains->all->pdata[i];
        if (name && !g_str_equal(name, toolchain->name))
            continue;
        g_autoptr(Worker) worker =
            program_acquire(toolchain->programs[WORKER_PLAIN], first_fault ? NULL : &first_fault);
        if (worker)
            return toolchain;
    }
    if (first_fault)
        g_propagate_error(error, g_steal_pointer(&first_fault));
    else
        fail(error, "there is no " WORKER_PREFIX "%s in %s", name, folder);
    return NULL;
}

/* Priming is work ahead of need, so a toolchain that --prime names stays ready like the default. */
static void offer_all(Toolchains *toolchains) {
    const char **next = toolchains->names = g_new0(const char *, toolchains->all->len + 1);
    *next++ = toolchains->usual->name;
    for (guint i = 0; i < toolchains->all->len; i++) {
        Toolchain *toolchain = toolchains->all->pdata[i];
        bool is_default = toolchain == toolchains->usual;
        GStrv targets = priming_targets(toolchains->options.primed, toolchain->name, is_default);
        if (is_default || targets)
            program_keep_ready(toolchain->programs[WORKER_PLAIN], targets);
        if (!is_default)
            *next++ = toolchain->name;
    }
}

/* False once the daemon stops. */
static bool nap(Toolchains *toolchains) {
    int64_t nap_ms =
        CLAMP(toolchains->options.idle_ms / LOOKS_PER_IDLE_TIME, SHORTEST_NAP_MS, LONGEST_NAP_MS);
    gint64 end = g_get_monotonic_time() + nap_ms * G_TIME_SPAN_MILLISECOND;
    LOCK_UNTIL_RETURN(&toolchains->lock);
    while (!toolchains->stopping && g_cond_wait_until(&toolchains->stop_asked, &toolchains->lock, end))
        continue;
    return !toolchains->stopping;
}

static void *watch_for_idle(void *user) {
    Toolchains *toolchains = user;
    while (nap(toolchains))
        for (guint i = 0; i < toolchains->all->len; i++)
            for (WorkerKind kind = 0; kind < WORKER_KIND_COUNT; kind++)
                program_rest_if_idle(((Toolchain *)toolchains->all->pdata[i])->programs[kind],
                                     toolchains->options.idle_ms);
    return NULL;
}

Toolchains *toolchains_start(const char *folder, const char *default_name, const WorkerOptions *options,
                             GError **error) {
    Toolchains *toolchains = g_new(Toolchains, 1);
    *toolchains = (Toolchains){.all = g_ptr_array_new_with_free_func(toolchain_free), .options = *options};
    g_mutex_init(&toolchains->lock);
    g_cond_init(&toolchains->stop_asked);
    if (list_all(toolchains, folder, error)) {
        sort_by_version(toolchains);
        toolchains->usual = start_default(toolchains, folder, default_name, error);
    }
    if (!toolchains->usual) {
        toolchains_stop(toolchains);
        return NULL;
    }
    offer_all(toolchains);
    if (options->idle_ms)
        toolchains->warden = g_thread_new("worker-warden", watch_for_idle, toolchains);
    return toolchains;
}

void toolchains_stop(Toolchains *toolchains) {
    g_mutex_lock(&toolchains->lock);
    toolchains->stopping = true;
    g_cond_signal(&toolchains->stop_asked);
    g_mutex_unlock(&toolchains->lock);
    if (toolchains->warden)
        g_thread_join(toolchains->warden);
    g_cond_clear(&toolchains->stop_asked);
    g_mutex_clear(&toolchains->lock);
    g_ptr_array_unref(toolchains->all);
    g_free((void *)toolchains->names);
    g_free(toolchains);
}

const char *const *toolchains_names(const Toolchains *toolchains) {
    return toolchains->names;
}

GPtrArray *toolchains_beyond(const Toolchains *toolchains, const char *name, bool newer) {
    GPtrArray *names = g_ptr_array_new();
    int64_t own = major_of(named(toolchains, name)), last = own;
    for (guint i = 0; i < toolchains->all->len; i++) {
        const Toolchain *toolchain = toolchains->all->pdata[i];
        int64_t major = major_of(toolchain);
        if (major && major != last && (newer ? major > own : major < own))
            g_ptr_array_insert(names, newer ? 0 : -1, toolchain->name);
        last = major;
    }
    return names;
}

Digest toolchains_fingerprint(const Toolchains *toolchains) {
    g_autoptr(GString) facts = g_string_new(NULL);
    for (guint i = 0; i < toolchains->all->len; i++) {
        const Toolchain *toolchain = toolchains->all->pdata[i];
        struct stat file = {0};
        stat(program_path(toolchain->programs[WORKER_PLAIN]), &file);
        g_string_append_printf(facts, "%s %ju %jd %jd.%ld\n", toolchain->name, (uintmax_t)file.st_ino,
                               (intmax_t)file.st_size, (intmax_t)file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    }
    return digest_of(facts->str, facts->len);
}

static Problem *refuse_name(const Toolchains *toolchains, const char *name) {
    g_autofree char *offered = g_strjoinv(", ", (char **)toolchains->names);
    return problem_with_hint(
        problem_in_field("unknown_llvm", "llvm", "this server has no LLVM '%s'; it has %s", name, offered),
        nearest_hint_among(name, toolchains->names));
}

static Problem *refuse_plugins(const Toolchain *toolchain) {
    return problem_with_hint(problem_in_field("no_plugin_worker", "llvm",
                                              "this server cannot load plugins into LLVM %s",
                                              toolchain->name),
                             g_strdup_printf("it lacks the program " PLUGIN_WORKER_PREFIX
                                             "%s, which is built where that LLVM has a libLLVM.so",
                                             toolchain->name));
}

static Problem *refuse_clang(const Toolchain *toolchain) {
    return problem_with_hint(problem_in_field("no_clang_worker", "llvm",
                                              "this server lacks the back end of clang %s", toolchain->name),
                             g_strdup_printf("the program " CLANG_WORKER_PREFIX
                                             "%s is built for LLVM 19 and 22, where clang's "
                                             "headers and library are installed",
                                             toolchain->name));
}

/* The reason names the server's paths, so it is only in the log. */
static Problem *refuse_broken(const Toolchain *toolchain, WorkerKind kind) {
    static const char *const purposes[] = {
        [WORKER_PLAIN] = "", [WORKER_FOR_PLUGINS] = "plugins of ", [WORKER_FOR_CLANG] = "the clang of "};
    return problem_with_hint(
        problem_new(503, "job_lost", "the worker for %sLLVM %s %s", purposes[kind], toolchain->name,
                    program_has_started(toolchain->programs[kind]) ? "was replaced by one that does not start"
                                                                   : "does not start"),
        g_strdup("the server's log says why"));
}

Worker *toolchains_choose(Toolchains *toolchains, const char *name, WorkerKind kind, bool may_wait,
                          Problem **problem) {
    Toolchain *toolchain = name ? named(toolchains, name) : toolchains->usual;
    if (!toolchain) {
        *problem = refuse_name(toolchains, name);
        return NULL;
    }
    Program *program = toolchain->programs[kind];
    Worker *worker = program_peek(program);
    if (worker || !may_wait)
        return worker;
    if (kind != WORKER_PLAIN && !program_exists(program))
        *problem = kind == WORKER_FOR_CLANG ? refuse_clang(toolchain) : refuse_plugins(toolchain);
    else if (!(worker = program_acquire(program, NULL)))
        *problem = refuse_broken(toolchain, kind);
    return worker;
}

Worker *toolchains_acquire(Toolchains *toolchains, const char *name, Problem **problem) {
    return toolchains_choose(toolchains, name, WORKER_PLAIN, true, problem);
}

Worker *toolchains_describe(Toolchains *toolchains, const char *name) {
    return program_describe(named(toolchains, name)->programs[WORKER_PLAIN], NULL);
}

bool toolchains_has_worker(const Toolchains *toolchains, const char *name, WorkerKind kind) {
    return program_exists(named(toolchains, name)->programs[kind]);
}
