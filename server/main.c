/* irmilld: starts the parts in order, serves until a signal, and stops them in reverse. */
#include "schema/version.h"
#include "server/common/log.h"
#include "server/http/server.h"
#include "server/jobs/priming.h"
#include "server/storage/backup.h"
#include "server/triage/reductions/reductions.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { EXIT_USAGE = 2, EXIT_LOSS = 3, DESCRIPTORS_PER_CONNECTION = 3, LARGEST_KEPT_BLOCK = 2 << 20 };

/* Before any thread starts, so that all of them inherit the blocked signals. */
static void prepare_process(sigset_t *stop_signals) {
    sigemptyset(stop_signals);
    sigaddset(stop_signals, SIGTERM);
    sigaddset(stop_signals, SIGINT);
    sigaddset(stop_signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, stop_signals, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);

    /* People's IR is private, and so are the database and the unix socket. */
    umask(S_IRWXG | S_IRWXO);

    /* Left alone, glibc raises these after a large request, and every thread's arena then keeps up to 64 MiB.
     */
    mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT_BLOCK);
    mallopt(M_TRIM_THRESHOLD, LARGEST_KEPT_BLOCK);
}

/* A connection holds its socket and maybe a large body. Jobs and results must find descriptors too. */
static void fit_to_descriptors(Settings *settings) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0)
        return;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if ((rlim_t)settings->max_connections <= files.rlim_max / DESCRIPTORS_PER_CONNECTION)
        return;
    settings->max_connections = (int64_t)(files.rlim_max / DESCRIPTORS_PER_CONNECTION);
    log_line("the limit of %d open files lowers --max-connections to %d", (int)files.rlim_max,
             (int)settings->max_connections);
}

static bool start_service(Service *service, GError **error) {
    const Settings *settings = service->settings;
    service->access = access_open(settings, error);
    service->database = service->access ? database_open(settings->db, error) : NULL;
    service->libraries = service->database ? libraries_find(settings, error) : NULL;
    service->cuda_tools = service->libraries ? cuda_tools_find(settings, error) : NULL;
    if (!service->cuda_tools)
        return false;
    WorkerOptions options = {.spares = (unsigned)settings->workers,
                             .unsandboxed = settings->unsafe_no_sandbox,
                             .idle_ms = settings->worker_idle_ms,
                             .libraries = service->libraries,
                             .cuda_tools = service->cuda_tools,
                             .primed = settings->prime};
    service->toolchains = toolchains_start(settings->worker_dir, settings->default_llvm, &options, error);
    if (!service->toolchains)
        return false;
    service->cache = cache_open(service->database, settings->cache_size, settings->hot_cache_size);
    service->crashes = crash_store_open(service->database, settings);
    service->link_rate = rate_limit_new(settings->links_per_minute);
    service->reply_budget = reply_budget_new(settings->reply_budget);
    service->file_budget = reply_budget_new(settings->body_budget);
    service->scheduler = scheduler_start(settings, error);
    service->compiler =
        (Compiler){settings,         service->libraries, service->toolchains,  service->cache,
                   service->crashes, service->scheduler, service->file_budget, service->cuda_tools};
    service->reductions = reductions_new(&service->compiler);
    return service->scheduler != NULL;
}

static void stop_service(Service *service) {
    g_clear_pointer(&service->reductions, reductions_free);
    g_clear_pointer(&service->scheduler, scheduler_free);
    g_clear_pointer(&service->crashes, crash_store_close);
    g_clear_pointer(&service->link_rate, rate_limit_free);
    g_clear_pointer(&service->reply_budget, reply_budget_free);
    g_clear_pointer(&service->file_budget, reply_budget_free);
    g_clear_pointer(&service->cache, cache_close);
    g_clear_pointer(&service->toolchains, toolchains_stop);
    g_clear_pointer(&service->cuda_tools, cuda_tools_free);
    g_clear_pointer(&service->libraries, libraries_free);
    g_clear_pointer(&service->database, database_close);
    g_clear_pointer(&service->access, access_close);
}

static void announce(const Service *service, const Listener *listener) {
    const Settings *settings = service->settings;
    g_autofree char *names = g_strjoinv(", ", (char **)toolchains_names(service->toolchains));
    log_line("irmilld " IRMILL_VERSION ": node %s, LLVM %s, %d jobs at once, database %s", settings->node,
             names, (int)settings->workers, settings->db);
    if (settings->unsafe_no_sandbox)
        log_line("warning: jobs have no sandbox, so any request can read and write this user's files");
    log_line("listening on %s", listener->url);
}

/* A reduction goes on between requests, and has a job running at nearly every look. */
static void await_stop(const Service *service, const HttpServer *server, const Listener *listener,
                       const sigset_t *stop_signals) {
    int64_t limit_ms = service->settings->idle_exit_ms;
    const struct timespec between_looks = {.tv_nsec = 200L * 1000 * 1000};
    int64_t last_job = 0;
    for (;;) {
        int received = sigtimedwait(stop_signals, NULL, limit_ms ? &between_looks : NULL);
        if (received == SIGHUP)
            access_reload(service->access);
        else if (received > 0)
            return;
        /* It would only keep its successor from the database. */
        if (limit_ms && listener_has_lost_its_file(listener)) {
            log_line("the socket's file is gone, so nobody can connect any more");
            return;
        }
        int64_t now = g_get_monotonic_time() / G_TIME_SPAN_MILLISECOND;
        if (scheduler_stats(service->scheduler).running)
            last_job = now;
        if (limit_ms && MIN(http_server_idle_ms(server), now - last_job) >= limit_ms) {
            log_line("idle for %" G_GINT64_FORMAT " ms", limit_ms);
            return;
        }
    }
}

/* A proxy needs a moment to notice the failing health check, and a client one to fetch a finished job's
 * trace. Clients that keep the node busy can hold it for no longer than one job could. */
static void drain(Service *service, const HttpServer *server) {
    const Settings *settings = service->settings;
    service->draining = true;
    log_line("draining; a second signal stops at once");
    int64_t quiet = settings->drain_ms * G_TIME_SPAN_MILLISECOND, last_job = g_get_monotonic_time();
    int64_t deadline = last_job + quiet + settings->max_timeout_ms * G_TIME_SPAN_MILLISECOND;
    for (int64_t now = last_job; now < deadline; now = g_get_monotonic_time()) {
        SchedulerStats jobs = scheduler_stats(service->scheduler);
        if (jobs.running || jobs.queued)
            last_job = now;
        if (now - last_job >= quiet && http_server_idle_ms(server))
            return;
        g_usleep(5 * G_TIME_SPAN_MILLISECOND);
    }
}

static bool serve(Service *service, Listener *listener, const sigset_t *stop_signals, GError **error) {
    HttpServer *server = http_server_start(service, listener, error);
    if (!server)
        return false;
    announce(service, listener);

    await_stop(service, server, listener, stop_signals);
    (void)signal(SIGHUP, SIG_IGN);
    pthread_sigmask(SIG_UNBLOCK, stop_signals, NULL);
    if (service->settings->drain_ms)
        drain(service, server);
    http_server_refuse_requests(server);
    log_line("stopping once the running jobs have finished; a second signal stops at once");
    reductions_stop(service->reductions);
    scheduler_drain(service->scheduler);
    http_server_stop(server);
    return true;
}

/* A script must notice that something is gone which cannot be made again. */
static int back_up_or_repair(const Settings *settings) {
    g_autoptr(GError) error = NULL;
    g_autofree char *aside = NULL;
    Copying copying = {0};
    (void)signal(SIGXFSZ, SIG_IGN);
    if (settings->repair ? !backup_repair(settings->db, &aside, &copying, &error)
                         : !backup_write(settings->db, settings->backup, &copying, &error)) {
        (void)fprintf(stderr, "irmilld: %s\n", error->message);
        return EXIT_FAILURE;
    }
    const Losses *lost = &copying.losses;
    g_autoptr(GPtrArray) dropped = lost->dropped;
    for (guint i = 0; dropped && i < dropped->len; i++)
        (void)fprintf(stderr, "irmilld: %s is damaged, and is left out\n", (char *)dropped->pdata[i]);
    if (copying.is_salvage)
        (void)fprintf(stderr, "irmilld: %s, with %s share links, %s crash records and %s cached results\n",
                      settings->repair ? "the database is rebuilt"
                                       : "the database is damaged, but the copy is sound",
                      lost->links ? "the readable" : "all", lost->crashes ? "the readable" : "all",
                      lost->results ? "the readable" : "all");
    if (aside)
        (void)fprintf(stderr, "irmilld: the old file is %s; delete it once you are satisfied\n", aside);
    return lost->links || lost->crashes ? EXIT_LOSS : EXIT_SUCCESS;
}

int main(G_GNUC_UNUSED int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Settings) settings = settings_read(argv, &error);
    if (!settings || !priming_check(settings->prime, &error)) {
        (void)fprintf(stderr, "irmilld: %s\nTry 'irmilld --help'.\n", error->message);
        return EXIT_USAGE;
    }
    if (settings->backup || settings->repair)
        return back_up_or_repair(settings);
    sigset_t stop_signals;
    prepare_process(&stop_signals);
    fit_to_descriptors(settings);

    Service service = {.settings = settings, .started_at = g_get_monotonic_time()};
    g_autoptr(Listener) listener = listener_open(settings, &error);
    bool served =
        listener && start_service(&service, &error) && serve(&service, listener, &stop_signals, &error);
    stop_service(&service);
    if (!served)
        (void)fprintf(stderr, "irmilld: %s\n", error->message);
    return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
