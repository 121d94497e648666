#include "server/reductions/shrink.h"

#include "server/jobs/spawn.h"
#include "server/reductions/channel.h"
#include "support/io.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KEEPER_PATIENCE_MS = 10000,
    LOADED_PROGRAM_MB = 1024, /* the address space that llvm-reduce takes before it reads anything */
    MOST_REMEMBERED = 100000,
    /* Inlining and printing can make a candidate larger than its input; bitcode grows most. */
    GROWTH_FACTOR = 16,
    GROWTH_BYTES = 1 << 20,
};

typedef struct {
    Search *search;
    int channel;
    size_t largest_candidate;
    GHashTable *verdicts; /* by digest: llvm-reduce often asks twice */
    bool asked;
    Problem *problem;
} Shrinking;

static int major_version(const Worker *worker) {
    return (int)g_ascii_strtoll(worker_llvm_version(worker), NULL, 10);
}

static char *beside_workers(const Settings *settings, const char *name) {
    g_autofree char *path = g_build_filename(settings->worker_dir, name, NULL);
    return g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) ? g_canonicalize_filename(path, NULL) : NULL;
}

static char *find_llvm_reduce(const Settings *settings, const Worker *worker) {
    g_autofree char *own = g_strconcat("llvm-reduce-", worker_name(worker), NULL);
    g_autofree char *stock = g_strdup_printf("llvm-reduce-%d", major_version(worker));
    char *path = beside_workers(settings, own);
    return path ? path : g_find_program_in_path(stock);
}

Problem *shrink_check_programs(const Settings *settings, const Worker *worker) {
    g_autofree char *sandbox = beside_workers(settings, SANDBOX_PROGRAM),
                    *test = beside_workers(settings, TEST_PROGRAM);
    g_autofree char *reducer = find_llvm_reduce(settings, worker);
    if (!sandbox || !test)
        return problem_new(501, "cannot_reduce",
                           "this server lacks " SANDBOX_PROGRAM " or " TEST_PROGRAM " beside its workers");
    if (!reducer)
        return problem_with_hint(
            problem_new(501, "cannot_reduce", "this server has no llvm-reduce for LLVM %s",
                        worker_name(worker)),
            g_strdup_printf("its operator can install the package llvm-%d", major_version(worker)));
    return NULL;
}

static pid_t start_reducer(const Shrinking *shrinking, int channel) {
    const Task *best = &shrinking->search->best;
    const Settings *settings = shrinking->search->service->settings;
    g_autofree char *sandbox = beside_workers(settings, SANDBOX_PROGRAM),
                    *test = beside_workers(settings, TEST_PROGRAM);
    g_autofree char *reducer = find_llvm_reduce(settings, best->worker);
    /* The job's own limit may be the very thing that is too low. */
    int64_t memory_mb = MAX(best->request->memory_mb, settings->default_memory_mb) + LOADED_PROGRAM_MB;
    g_autofree char *memory = g_strdup_printf("%" G_GINT64_FORMAT, memory_mb << 20);
    g_autofree char *file_bytes = g_strdup_printf("%zu", shrinking->largest_candidate);
    g_autofree char *temporary_files = g_strconcat("TMPDIR=", g_get_tmp_dir(), NULL);
    bool needs_bitcode = module_is_bitcode(best->module) && major_version(best->worker) >= 19;
    const char *arguments[] = {sandbox,
                               memory,
                               file_bytes,
                               test,
                               reducer,
                               "--max-pass-iterations=10",
                               needs_bitcode ? "--write-tmp-files-as-bitcode" : NULL,
                               NULL};
    Spawn spawn = {
        .arguments = arguments, .environment = (const char *[]){temporary_files, NULL}, .channel = channel};
    return sandbox && test && reducer ? spawn_start(&spawn, NULL) : -1;
}

/* Anything but a plain file could block its reader. */
static Blob *read_candidate(const Shrinking *shrinking, int fd) {
    struct stat file;
    return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) ? blob_read(fd, shrinking->largest_candidate)
                                                          : NULL;
}

static void remember(Shrinking *shrinking, Blob *module, bool same) {
    if (g_hash_table_size(shrinking->verdicts) >= MOST_REMEMBERED)
        g_hash_table_remove_all(shrinking->verdicts);
    g_hash_table_insert(shrinking->verdicts, g_strdup(blob_digest(module)->hex), same ? shrinking : NULL);
}

static bool judge(Shrinking *shrinking, int fd) {
    Search *search = shrinking->search;
    g_autoptr(Blob) candidate = read_candidate(shrinking, fd);
    void *known = NULL;
    if (!candidate ||
        g_hash_table_lookup_extended(shrinking->verdicts, blob_digest(candidate)->hex, NULL, &known))
        return known != NULL;
    bool same = search_try(search, search->best.request, candidate,
                           module_is_smaller(candidate, search->best.module));
    remember(shrinking, candidate, same);
    return same;
}

/* False once there is nothing more to answer. */
static bool answer(Shrinking *shrinking) {
    struct pollfd watched[] = {{.fd = shrinking->search->stop_fd, .events = POLLIN},
                               {.fd = shrinking->channel, .events = POLLIN}};
    if (TEMP_FAILURE_RETRY(poll(watched, G_N_ELEMENTS(watched), -1)) < 0 || watched[0].revents)
        return false;
    char text[LONGEST_COMPLAINT + 1] = "";
    Descriptors received = {.count = 0};
    ssize_t size = io_receive(shrinking->channel, text, LONGEST_COMPLAINT, &received);
    /* The kernel reports a module that the other side never took before it delivers the reason. */
    if (size < 0 && errno == ECONNRESET)
        size = io_receive(shrinking->channel, text, LONGEST_COMPLAINT, &received);
    bool is_question = size > 0 && received.count == 1;
    if (size > 0 && !is_question && !shrinking->asked)
        shrinking->problem =
            problem_new(501, "cannot_reduce", "the server cannot run llvm-reduce safely: %s", text);
    shrinking->asked |= is_question;
    char verdict = is_question && judge(shrinking, received.fds[0]) ? VERDICT_SAME : VERDICT_DIFFERENT;
    io_close_all(&received);
    return is_question && io_send(shrinking->channel, &verdict, 1, &received);
}

Problem *shrink_module(Search *search, bool *finished) {
    int ends[2] = {-1, -1};
    size_t largest = blob_size(search->best.module) * GROWTH_FACTOR + GROWTH_BYTES;
    Shrinking shrinking = {.search = search,
                           .largest_candidate =
                               MIN(largest, (size_t)search->service->settings->max_output_size)};
    Descriptors module = {{blob_open(search->best.module)}, 1};
    bool sent =
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 && io_send(ends[0], "", 1, &module);
    pid_t keeper = sent ? start_reducer(&shrinking, ends[1]) : -1;
    io_close_all(&module);
    io_close(&ends[1]);
    shrinking.channel = ends[0];
    shrinking.verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    remember(&shrinking, search->best.module, true);
    while (keeper >= 0 && answer(&shrinking))
        continue;
    g_hash_table_unref(shrinking.verdicts);
    io_close(&shrinking.channel);
    if (keeper < 0)
        return problem_new(501, "cannot_reduce", "the server cannot start llvm-reduce");
    g_autofree char *end = spawn_finish(keeper, KEEPER_PATIENCE_MS);
    *finished = g_str_has_suffix(end, "status 0");
    if (shrinking.problem || shrinking.asked || search_has_stopped(search))
        return shrinking.problem;
    return problem_new(422, "not_reducible", "llvm-reduce cannot read this module");
}
