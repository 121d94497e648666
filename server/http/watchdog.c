#include "server/http/watchdog.h"

#include "server/common/error.h"
#include "server/common/lock.h"
#include "support/io.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

/* A new connection is not idle before it has had the time to send its first request. */
enum { FIRST_REQUEST_US = 200 * 1000 };
enum { SWEEP_PERIOD_MS = 500, STOP_SERIAL = 0 };

struct Watchdog {
    int epoll_fd, stop_fd;
    GThread *thread;

    GMutex lock; /* guards all below, and the watches */
    GQueue peers;
    unsigned evicted;    /* of those: they are shut down, and soon gone */
    GHashTable *watches; /* by serial, since a descriptor's number may be reused before its event is read */
    int64_t last_serial;
};

unsigned watchdog_cut_off_peers(Watchdog *watchdog, int64_t now) {
    LOCK_UNTIL_RETURN(&watchdog->lock);
    for (GList *link = watchdog->peers.head; link; link = link->next) {
        Peer *peer = link->data;
        if (peer->deadline <= now)
            shutdown(peer->fd, SHUT_RDWR);
    }
    return watchdog->peers.length;
}

static bool has_sent_more(const Peer *peer) {
    return recv(peer->fd, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

Room watchdog_make_room(Watchdog *watchdog, const Peer *newcomer, unsigned most) {
    LOCK_UNTIL_RETURN(&watchdog->lock);
    if (watchdog->peers.length - watchdog->evicted <= most)
        return ROOM_FREE;
    Peer *idlest = NULL;
    int64_t earliest = g_get_monotonic_time() + 1;
    for (GList *link = watchdog->peers.head; link; link = link->next) {
        Peer *peer = link->data;
        int64_t since = peer->idle_since;
        if (since && since < earliest && peer != newcomer && !peer->is_evicted && !has_sent_more(peer)) {
            idlest = peer;
            earliest = since;
        }
    }
    if (!idlest)
        return ROOM_NONE;
    idlest->is_evicted = true;
    watchdog->evicted++;
    shutdown(idlest->fd, SHUT_RDWR);
    return ROOM_MADE;
}

/* The lock is held. */
static bool end_watch(Watchdog *watchdog, HangupWatch *watch) {
    watch->over = true;
    if (!g_hash_table_remove(watchdog->watches, &watch->serial))
        return false;
    epoll_ctl(watchdog->epoll_fd, EPOLL_CTL_DEL, watch->fd, NULL);
    return true;
}

static void report_hangup(Watchdog *watchdog, int64_t serial) {
    g_mutex_lock(&watchdog->lock);
    HangupWatch *watch = g_hash_table_lookup(watchdog->watches, &serial);
    if (watch)
        end_watch(watchdog, watch);
    g_mutex_unlock(&watchdog->lock);
    if (watch)
        watch->hung_up(watch->data);
}

static void *run_watchdog(void *data) {
    Watchdog *watchdog = data;
    for (int64_t next_sweep = 0;;) {
        struct epoll_event event;
        if (epoll_wait(watchdog->epoll_fd, &event, 1, SWEEP_PERIOD_MS) == 1) {
            if (event.data.u64 == STOP_SERIAL)
                return NULL;
            report_hangup(watchdog, (int64_t)event.data.u64);
        }
        int64_t now = g_get_monotonic_time();
        if (now >= next_sweep) {
            watchdog_cut_off_peers(watchdog, now);
            next_sweep = now + SWEEP_PERIOD_MS * G_TIME_SPAN_MILLISECOND;
        }
    }
}

Watchdog *watchdog_start(GError **error) {
    Watchdog *watchdog = g_new0(Watchdog, 1);
    g_mutex_init(&watchdog->lock);
    watchdog->watches = g_hash_table_new(g_int64_hash, g_int64_equal);
    watchdog->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    watchdog->stop_fd = eventfd(0, EFD_CLOEXEC);
    struct epoll_event stop = {.events = EPOLLIN, .data.u64 = STOP_SERIAL};
    if (epoll_ctl(watchdog->epoll_fd, EPOLL_CTL_ADD, watchdog->stop_fd, &stop) == 0)
        watchdog->thread = g_thread_try_new("watchdog", run_watchdog, watchdog, error);
    else
        fail(error, "cannot watch connections: %s", g_strerror(errno));
    if (!watchdog->thread)
        g_clear_pointer(&watchdog, watchdog_stop);
    return watchdog;
}

void watchdog_stop(Watchdog *watchdog) {
    if (watchdog->thread) {
        eventfd_write(watchdog->stop_fd, 1);
        g_thread_join(watchdog->thread);
    }
    io_close(&watchdog->stop_fd);
    io_close(&watchdog->epoll_fd);
    g_hash_table_unref(watchdog->watches);
    g_mutex_clear(&watchdog->lock);
    g_free(watchdog);
}

Peer *watchdog_add_peer(Watchdog *watchdog, int fd, int64_t deadline) {
    Peer *peer = g_new0(Peer, 1);
    peer->fd = fd;
    peer->deadline = deadline;
    peer->idle_since = g_get_monotonic_time() + FIRST_REQUEST_US;
    peer->link.data = peer;
    LOCK_UNTIL_RETURN(&watchdog->lock);
    g_queue_push_tail_link(&watchdog->peers, &peer->link);
    return peer;
}

void watchdog_remove_peer(Watchdog *watchdog, Peer *peer) {
    LOCK_UNTIL_RETURN(&watchdog->lock);
    g_queue_unlink(&watchdog->peers, &peer->link);
    watchdog->evicted -= peer->is_evicted;
    g_free(peer);
}

bool watchdog_watch(Watchdog *watchdog, HangupWatch *watch, const Peer *peer, void (*hung_up)(void *),
                    void *data) {
    LOCK_UNTIL_RETURN(&watchdog->lock);
    if (watch->over)
        return false;
    *watch =
        (HangupWatch){.serial = ++watchdog->last_serial, .fd = peer->fd, .hung_up = hung_up, .data = data};
    struct epoll_event event = {.events = EPOLLRDHUP, .data.u64 = (uint64_t)watch->serial};
    return epoll_ctl(watchdog->epoll_fd, EPOLL_CTL_ADD, watch->fd, &event) == 0 &&
           g_hash_table_insert(watchdog->watches, &watch->serial, watch);
}

bool watchdog_unwatch(Watchdog *watchdog, HangupWatch *watch) {
    LOCK_UNTIL_RETURN(&watchdog->lock);
    return end_watch(watchdog, watch);
}
