#include "server/triage/reductions/shrink.h"

#include "server/jobs/spawn.h"
#include "server/triage/reductions/channel.h"
#include "server/triage/reductions/tidy.h"
#include "support/io.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    KEEPER_PATIENCE_MS = 10000,
    LOADED_PROGRAM_MB = 1024, /* the address space that llvm-reduce takes before it reads anything */
    FIRST_TO_SKIP_DELTAS = 19,
    MOST_REMEMBERED = 100000,
    /* Inlining and printing can make a candidate larger than its input; bitcode grows most. */
    GROWTH_FACTOR = 16,
    GROWTH_BYTES = 1 << 20,
};

typedef struct {
    Search *search;
    Blob *module;
    Blob *latest;    /* the last candidate that passed the test, or NULL */
    bool is_control; /* it ends at llvm-reduce's first question */
    int channel;
    size_t largest_candidate;
    GHashTable *verdicts; /* by digest: llvm-reduce often asks twice */
    bool asked, finished;
    Problem *problem;
} Shrinking;

/* Any llvm-reduce that works reads this, and asks about it. */
static const char control_module[] = "define void @f() {\n  ret void\n}\n";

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

static void add_if_given(GStrvBuilder *arguments, const char *option, const char *value) {
    g_autofree char *word = value ? g_strconcat(option, value, NULL) : NULL;
    if (word)
        g_strv_builder_add(arguments, word);
}

/* MIR can be read only for its target, which need not be in the file. */
static void add_mir_options(GStrvBuilder *arguments, const Request *request) {
    const char *cpu = stock_option_value(request->llvm_args, "mcpu");
    g_strv_builder_add_many(arguments, "-x=mir", "-simplify-mir", NULL);
    add_if_given(arguments, "-mtriple=", request->triple);
    add_if_given(arguments, "-march=", stock_option_value(request->llvm_args, "march"));
    add_if_given(arguments, "-mcpu=", cpu ? cpu : request->cpu);
    add_if_given(arguments, "-mattr=", request->features);
    add_if_given(arguments, "-mattr=", stock_option_value(request->llvm_args, "mattr"));
}

static pid_t start_reducer(const Shrinking *shrinking, int channel) {
    const Task *best = &shrinking->search->best;
    const Settings *settings = shrinking->search->compiler->settings;
    g_autofree char *sandbox = beside_workers(settings, SANDBOX_PROGRAM),
                    *test = beside_workers(settings, TEST_PROGRAM);
    g_autofree char *reducer = find_llvm_reduce(settings, best->worker);
    /* The job's own limit may be the very thing that is too low. */
    int64_t memory_mb = MAX(best->request->memory_mb, settings->default_memory_mb) + LOADED_PROGRAM_MB;
    g_autofree char *memory = g_strdup_printf("%" G_GINT64_FORMAT, memory_mb << 20);
    g_autofree char *file_bytes = g_strdup_printf("%zu", shrinking->largest_candidate);
    g_autofree char *temporary_files = g_strconcat("TMPDIR=", g_get_tmp_dir(), NULL);
    bool needs_bitcode = module_is_bitcode(shrinking->module) && major_version(best->worker) >= 19;
    if (!sandbox || !test || !reducer)
        return -1;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, sandbox, memory, file_bytes, test, reducer, "--max-pass-iterations=10",
                            needs_bitcode ? "--write-tmp-files-as-bitcode" : NULL, NULL);
    if (!shrinking->is_control && module_is_mir(best->request, shrinking->module))
        add_mir_options(builder, best->request);
    else if (major_version(best->worker) >= FIRST_TO_SKIP_DELTAS)
        add_if_given(builder, "--skip-delta-passes=", shrinking->search->test->useless_deltas);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    Spawn spawn = {.arguments = (const char **)arguments,
                   .environment = (const char *[]){temporary_files, NULL},
                   .channel = channel};
    return spawn_start(&spawn, NULL);
}

static void blame_server(Shrinking *shrinking, const char *reason) {
    if (!shrinking->problem)
        shrinking->problem =
            problem_new(501, "cannot_reduce", "the server cannot run llvm-reduce: %s", reason);
}

/* False once the search must stop. */
static bool await(Shrinking *shrinking, short events) {
    struct pollfd watched[] = {{.fd = shrinking->search->stop_fd, .events = POLLIN},
                               {.fd = shrinking->channel, .events = events}};
    if (TEMP_FAILURE_RETRY(poll(watched, G_N_ELEMENTS(watched), -1)) < 0)
        blame_server(shrinking, g_strerror(errno));
    return !shrinking->problem && !watched[0].revents;
}

/* If the other side has gone, it may have left a complaint to be read. */
static bool send_packet(Shrinking *shrinking, const void *bytes, size_t size) {
    if (!await(shrinking, POLLOUT))
        return false;
    bool sent = io_send(shrinking->channel, bytes, size, &(Descriptors){.count = 0});
    if (!sent && errno != EPIPE && errno != ECONNRESET)
        blame_server(shrinking, g_strerror(errno));
    return sent;
}

static void send_module(Shrinking *shrinking) {
    Packet packet = {.kind = PACKET_PART};
    for (size_t sent = 0; packet.kind != PACKET_END;) {
        size_t size = MIN(blob_size(shrinking->module) - sent, sizeof packet.bytes);
        packet.kind = size ? PACKET_PART : PACKET_END;
        memcpy(packet.bytes, blob_bytes(shrinking->module) + sent, size);
        if (!send_packet(shrinking, &packet, 1 + size))
            return;
        sent += size;
    }
}

/* The size of the packet's bytes, or -1 if nothing more will come. */
static ssize_t receive_packet(Shrinking *shrinking, Packet *packet) {
    if (!await(shrinking, POLLIN))
        return -1;
    ssize_t size = recv(shrinking->channel, packet, sizeof *packet, MSG_DONTWAIT);
    /* The kernel reports a module that the other side never took before it delivers the reason. */
    if (size < 0 && errno == ECONNRESET)
        size = recv(shrinking->channel, packet, sizeof *packet, MSG_DONTWAIT);
    if (size < 0)
        blame_server(shrinking, g_strerror(errno));
    if (size <= 0)
        return -1;
    if (packet->kind != PACKET_COMPLAINT)
        return size - 1;
    g_autofree char *text = g_utf8_make_valid(packet->bytes, MIN(size - 1, LONGEST_COMPLAINT));
    blame_server(shrinking, text);
    return -1;
}

/* False if no more will come. A candidate that is too large arrives as NULL. */
static bool receive_candidate(Shrinking *shrinking, Blob **candidate) {
    g_autoptr(BlobWriter) writer = blob_writer_new(shrinking->largest_candidate);
    Packet packet = {.kind = PACKET_PART};
    for (size_t total = 0; packet.kind != PACKET_END;) {
        ssize_t size = receive_packet(shrinking, &packet);
        if (size < 0)
            return false;
        total += (size_t)size;
        if (total > shrinking->largest_candidate)
            g_clear_pointer(&writer, blob_writer_free);
        else if (!blob_writer_append(writer, packet.bytes, (size_t)size))
            blame_server(shrinking, "there is no memory for a candidate");
    }
    if (writer && !(*candidate = blob_writer_finish(g_steal_pointer(&writer))))
        blame_server(shrinking, "there is no memory for a candidate");
    return !shrinking->problem;
}

static void remember(Shrinking *shrinking, Blob *module, bool same) {
    if (g_hash_table_size(shrinking->verdicts) >= MOST_REMEMBERED)
        g_hash_table_remove_all(shrinking->verdicts);
    g_hash_table_insert(shrinking->verdicts, g_strdup(blob_digest(module)->hex), same ? shrinking : NULL);
}

static bool judge(Shrinking *shrinking, Blob *candidate) {
    Search *search = shrinking->search;
    void *known = NULL;
    if (!candidate ||
        g_hash_table_lookup_extended(shrinking->verdicts, blob_digest(candidate)->hex, NULL, &known))
        return known != NULL;
    bool same = search_try(search, search->best.request, candidate,
                           module_is_smaller(candidate, search->best.module));
    remember(shrinking, candidate, same);
    if (same) {
        blob_unref(shrinking->latest);
        shrinking->latest = blob_ref(candidate);
    }
    return same;
}

/* False once there is nothing more to answer. */
static bool answer(Shrinking *shrinking) {
    g_autoptr(Blob) candidate = NULL;
    if (!receive_candidate(shrinking, &candidate))
        return false;
    shrinking->asked = true;
    if (shrinking->is_control)
        return false;
    char verdict = judge(shrinking, candidate) ? VERDICT_SAME : VERDICT_DIFFERENT;
    if (search_has_stopped(shrinking->search))
        return false;
    send_packet(shrinking, &verdict, 1);
    return true;
}

static Shrinking run_reducer(Search *search, Blob *module, bool is_control) {
    int ends[2] = {-1, -1};
    size_t largest = blob_size(module) * GROWTH_FACTOR + GROWTH_BYTES;
    Shrinking shrinking = {.search = search,
                           .module = blob_ref(module),
                           .is_control = is_control,
                           .largest_candidate =
                               MIN(largest, (size_t)search->compiler->settings->max_output_size),
                           .verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    bool is_connected = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
    pid_t keeper = is_connected ? start_reducer(&shrinking, ends[1]) : -1;
    io_close(&ends[1]);
    shrinking.channel = ends[0];
    remember(&shrinking, module, true);
    if (keeper < 0)
        blame_server(&shrinking, "cannot start " SANDBOX_PROGRAM);
    send_module(&shrinking);
    while (answer(&shrinking))
        continue;
    g_clear_pointer(&shrinking.verdicts, g_hash_table_unref);
    g_clear_pointer(&shrinking.module, blob_unref);
    io_close(&shrinking.channel);
    g_autofree char *end = keeper < 0 ? NULL : spawn_finish(keeper, KEEPER_PATIENCE_MS);
    shrinking.finished = end && g_str_has_suffix(end, "status 0");
    g_autoptr(Blob) latest = g_steal_pointer(&shrinking.latest);
    if (latest && module_is_mir(search->best.request, latest))
        tidy_mir(search, latest);
    return shrinking;
}

/* NULL if llvm-reduce and its test work on this server just now. */
static Problem *run_control(Search *search) {
    g_autoptr(Blob) module = blob_copy(control_module, strlen(control_module));
    Shrinking control = run_reducer(search, module, true);
    if (!control.asked && !search_has_stopped(search))
        blame_server(&control, "it runs no test, even for a trivial module");
    return control.problem;
}

/* llvm-reduce ends alike for a module that it cannot read and for a fault of the server. So the module is
 * blamed only if it fails twice, and a trivial one gets through after each time. */
Problem *shrink_module(Search *search, bool *finished) {
    for (int tries = 0; tries < 2; tries++) {
        Shrinking run = run_reducer(search, search->best.module, false);
        *finished = run.finished;
        if (run.problem || search_has_stopped(search) || (run.asked && run.finished))
            return run.problem;
        Problem *problem = run_control(search);
        if (problem || run.asked || search_has_stopped(search))
            return problem;
    }
    /* LLVM 14's llvm-reduce aborts on much MIR, whose lines can be dropped without it. */
    if (module_is_mir(search->best.request, search->best.module))
        return NULL;
    return problem_new(422, "not_reducible", "llvm-reduce cannot read this module");
}
