#include "server/jobs/toolchains.h"

#include "schema/job_protocol.h"
#include "server/common/error.h"
#include "server/common/log.h"
#include "server/jobs/priming.h"
#include "server/jobs/program.h"
#include "support/nearest.h"

typedef struct {
    char *name;
    Program *programs[WORKER_KIND_COUNT];
} Toolchain;

struct Toolchains {
    GPtrArray *all; /* the default first */
    const char **names;
    WorkerOptions options;
};

static void toolchain_free(void *user) {
    Toolchain *toolchain = user;
    for (WorkerKind kind = 0; kind < WORKER_KIND_COUNT; kind++)
        program_free(toolchain->programs[kind]);
    g_free(toolchain->name);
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
        toolchain->name = g_strdup(file + strlen(WORKER_PREFIX));
        for (WorkerKind kind = 0; kind < WORKER_KIND_COUNT; kind++)
            toolchain->programs[kind] = program_new(folder, toolchain->name, kind, &toolchains->options);
        g_autoptr(Worker) worker = program_acquire(toolchain->programs[WORKER_PLAIN], error);
        if (!worker)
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
    g_autoptr(Worker) of_a = program_peek(a->programs[WORKER_PLAIN]),
                      of_b = program_peek(b->programs[WORKER_PLAIN]);
    if (!order && of_a && of_b)
        order = strverscmp(worker_llvm_version(of_b), worker_llvm_version(of_a));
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
            program_prime(toolchain->programs[WORKER_PLAIN],
                          priming_targets(options->primed, toolchain->name, i == 0));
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

static Problem *refuse_plugins(const Toolchain *toolchain) {
    return problem_with_hint(problem_in_field("no_plugin_worker", "llvm",
                                              "this server cannot load plugins into LLVM %s",
                                              toolchain->name),
                             g_strdup_printf("it lacks the program " PLUGIN_WORKER_PREFIX
                                             "%s, which is built where that LLVM has a libLLVM.so",
                                             toolchain->name));
}

Worker *toolchains_choose(Toolchains *toolchains, const char *name, WorkerKind kind, bool may_wait,
                          Problem **problem) {
    Toolchain *toolchain = find(toolchains, name, problem);
    Program *program = toolchain ? toolchain->programs[kind] : NULL;
    Worker *worker = program ? program_peek(program) : NULL;
    if (worker || !program || !may_wait)
        return worker;
    if (kind == WORKER_FOR_PLUGINS && !program_exists(program)) {
        *problem = refuse_plugins(toolchain);
        return NULL;
    }
    g_autoptr(GError) error = NULL;
    if (!(worker = program_acquire(program, &error))) {
        log_line("%s", error->message);
        *problem =
            problem_new(503, "job_lost", "the worker for LLVM %s was replaced by one that does not start",
                        toolchain->name);
    }
    return worker;
}

Worker *toolchains_acquire(Toolchains *toolchains, const char *name, Problem **problem) {
    return toolchains_choose(toolchains, name, WORKER_PLAIN, true, problem);
}
