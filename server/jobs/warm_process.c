#include "server/jobs/warm_process.h"

#include "server/common/error.h"
#include "server/common/lock.h"
#include "server/common/log.h"
#include "server/jobs/spawn.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MOST_SPARES = 16,
    EXIT_PATIENCE_MS = 20000, /* a worker under a profiler writes its profile as it exits */
    BETWEEN_LOOKS_MS = 1000,
    FIRST_RESTART_DELAY_MS = 10,
    LONGEST_RESTART_DELAY_MS = 2000,
};

/* A job is short, so the C library keeps what it frees, in huge pages, rather than fault it in again. */
#define MALLOC_TUNABLES                                                                                      \
    "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold=0x2000000:"                           \
    "glibc.malloc.trim_threshold=0x40000000"

struct WarmProcess {
    GStrv command;
    const char *path;
    const BuildStamp *build;
    WorkerOptions options;
    GThread *keeper;
    _Atomic pid_t pid; /* only the keeper changes these two */
    char *_Atomic first_end;

    GMutex lock; /* guards the rest */
    GCond stop_asked;
    bool stopping;
    int control; /* only the keeper changes it */
    GQueue spares;
};

static void order_spares(WarmProcess *warm, unsigned wanted) {
    JobProcess *spare;
    while (warm->spares.length < wanted && (spare = job_process_order(warm->control, JOB_ALONE)))
        g_queue_push_tail(&warm->spares, spare);
}

/* With the lock held, or before there is a keeper. */
static bool launch(WarmProcess *warm, GError **error) {
    int control[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control) != 0) {
        fail(error, "cannot make a socket: %s", g_strerror(errno));
        return false;
    }
    const Spawn spawn = {.arguments = (const char *const *)warm->command,
                         .environment = (const char *[]){MALLOC_TUNABLES, NULL},
                         .channel = control[1]};
    warm->pid = spawn_start(&spawn, error);
    io_close(&control[1]);
    /* Checked after the start, so that no other build can ever run under this one's cache keys. */
    if (warm->pid > 0 && build_stamp_is_stale(warm->build)) {
        fail(error, "%s has been replaced", warm->path);
        g_free(spawn_finish(warm->pid, 0));
        warm->pid = -1;
    }
    if (warm->pid < 0) {
        io_close(&control[0]);
        return false;
    }
    warm->control = control[0];
    order_spares(warm, warm->options.spares);
    return true;
}

/* The program never writes to the control socket, so it is readable only when one side has let go of it. */
static bool ends_within(const WarmProcess *warm, int milliseconds) {
    return TEMP_FAILURE_RETRY(
               poll(&(struct pollfd){.fd = warm->control, .events = POLLIN}, 1, milliseconds)) != 0;
}

static void await_end(WarmProcess *warm) {
    while (!ends_within(warm, BETWEEN_LOOKS_MS))
        if (spawn_resume(warm->pid))
            log_line("%s was stopped by a signal; letting it go on", warm->path);
    g_mutex_lock(&warm->lock);
    io_close(&warm->control);
    g_queue_clear_full(&warm->spares, (GDestroyNotify)job_process_free);
    bool expected = warm->stopping;
    g_mutex_unlock(&warm->lock);
    g_autofree char *how = spawn_finish(warm->pid, EXIT_PATIENCE_MS);
    warm->pid = -1;
    if (!expected)
        log_line("%s %s; starting it again", warm->path, how);
    if (!expected && !warm->first_end)
        warm->first_end = g_steal_pointer(&how);
}

static void *keep_running(void *user) {
    WarmProcess *warm = user;
    gint64 delay_ms = FIRST_RESTART_DELAY_MS;
    for (bool stopping = false; !stopping || warm->pid > 0;) {
        gint64 began = g_get_monotonic_time();
        if (warm->pid > 0)
            await_end(warm);
        gint64 now = g_get_monotonic_time();
        bool ran_a_while = now - began > delay_ms * G_TIME_SPAN_MILLISECOND;
        delay_ms = ran_a_while ? FIRST_RESTART_DELAY_MS : MIN(delay_ms * 2, LONGEST_RESTART_DELAY_MS);

        g_mutex_lock(&warm->lock);
        while (!warm->stopping &&
               g_cond_wait_until(&warm->stop_asked, &warm->lock, now + delay_ms * G_TIME_SPAN_MILLISECOND))
            continue;
        stopping = warm->stopping;
        if (!stopping && !build_stamp_is_stale(warm->build))
            launch(warm, NULL);
        g_mutex_unlock(&warm->lock);
    }
    return NULL;
}

static GStrv command_for(const char *path, const WorkerOptions *options, char *const *primed) {
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, path, options->unsandboxed ? WORKER_UNSANDBOXED_FLAG : NULL, NULL);
    for (; primed && *primed; primed++)
        g_strv_builder_add_many(command, WORKER_PRIME_FLAG, *primed, NULL);
    return g_strv_builder_end(command);
}

WarmProcess *warm_process_start(const BuildStamp *build, const WorkerOptions *options, char *const *primed,
                                GError **error) {
    WarmProcess *warm = g_atomic_rc_box_new(WarmProcess);
    *warm = (WarmProcess){.command = command_for(build_stamp_path(build), options, primed),
                          .build = build,
                          .options = *options,
                          .pid = -1,
                          .control = -1};
    warm->path = warm->command[0];
    warm->options.spares = CLAMP(options->spares, 1, MOST_SPARES);
    g_mutex_init(&warm->lock);
    g_cond_init(&warm->stop_asked);
    if (!launch(warm, error)) {
        warm_process_unref(warm);
        return NULL;
    }
    warm->keeper = g_thread_new("worker-keeper", keep_running, warm);
    return warm;
}

static void stop(void *box) {
    WarmProcess *warm = box;
    g_mutex_lock(&warm->lock);
    warm->stopping = true;
    if (warm->control >= 0)
        shutdown(warm->control, SHUT_RDWR);
    g_cond_signal(&warm->stop_asked);
    g_mutex_unlock(&warm->lock);
    if (warm->keeper)
        g_thread_join(warm->keeper);
    g_cond_clear(&warm->stop_asked);
    g_mutex_clear(&warm->lock);
    g_strfreev(warm->command);
    g_free(warm->first_end);
}

WarmProcess *warm_process_ref(WarmProcess *warm) {
    return g_atomic_rc_box_acquire(warm);
}

void warm_process_unref(WarmProcess *warm) {
    if (warm)
        g_atomic_rc_box_release_full(warm, stop);
}

JobProcess *warm_process_take(WarmProcess *warm, JobShape shape) {
    LOCK_UNTIL_RETURN(&warm->lock);
    /* Spares die with the program, but a moment later: one kill would cost a job both of its runs. */
    if (warm->control < 0 || ends_within(warm, 0))
        return NULL;
    if (shape != JOB_ALONE)
        return job_process_order(warm->control, shape);
    order_spares(warm, 1);
    return g_queue_pop_head(&warm->spares);
}

void warm_process_refill(WarmProcess *warm) {
    LOCK_UNTIL_RETURN(&warm->lock);
    if (warm->control >= 0)
        order_spares(warm, warm->options.spares);
}

pid_t warm_process_pid(const WarmProcess *warm) {
    return warm->pid;
}

const char *warm_process_first_end(const WarmProcess *warm) {
    return warm->first_end;
}
