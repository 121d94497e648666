/* A thread that notices what libmicrohttpd does not: a client that is too slow, though never idle, and one
 * that hangs up while its connection is suspended. Any thread may call these functions. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Watchdog Watchdog;

#define NO_DEADLINE INT64_MAX

/* One connection. Its socket is shut down once the monotonic clock passes `deadline`. */
typedef struct {
    int fd;
    _Atomic int64_t deadline;
    _Atomic int64_t idle_since; /* 0 during a request */
    bool is_excess;             /* there is no room for it, so it gets one short answer */
    bool is_evicted;
    void *request; /* the one in progress; the watchdog does not touch it */
    GList link;
} Peer;

/* Starts as all zero, and serves for one watch. */
typedef struct {
    int64_t serial;
    int fd;
    void (*hung_up)(void *data);
    void *data;
    bool over;
} HangupWatch;

Watchdog *watchdog_start(GError **error);
void watchdog_stop(Watchdog *watchdog);

/* Remove a peer before its socket is closed. */
Peer *watchdog_add_peer(Watchdog *watchdog, int fd, int64_t deadline);
void watchdog_remove_peer(Watchdog *watchdog, Peer *peer);

typedef enum { ROOM_FREE, ROOM_MADE, ROOM_NONE } Room;

/* With more than `most` peers, it shuts down the one that has been idle for longest, other than `newcomer`.
 */
Room watchdog_make_room(Watchdog *watchdog, const Peer *newcomer, unsigned most);

/* Shuts down each whose deadline is no later than `now`. Returns how many peers there are. */
unsigned watchdog_cut_off_peers(Watchdog *watchdog, int64_t now);

/* False, without touching `peer`, if watchdog_unwatch came first. After true, either `hung_up` is called
 * once, with no lock held, or watchdog_unwatch returns true. */
bool watchdog_watch(Watchdog *watchdog, HangupWatch *watch, const Peer *peer, void (*hung_up)(void *),
                    void *data);
bool watchdog_unwatch(Watchdog *watchdog, HangupWatch *watch);
