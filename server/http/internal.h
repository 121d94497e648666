/* What the files that drive libmicrohttpd share. Handlers use exchange.h alone. */
#pragma once

#include "server/http/routes.h"
#include "server/http/server.h"
#include "server/http/watchdog.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <stdatomic.h>

struct HttpServer {
    const Service *service;
    const Listener *listener;
    struct MHD_Daemon *daemon;
    char *tls_cert, *tls_key; /* their texts; NULL for plain HTTP */
    Watchdog *watchdog;
    GThreadPool *helpers, *finders;   /* the second only for looking in the cache */
    GThreadPool *feeders;             /* of streams */
    _Atomic int streams;              /* that have not been ended */
    _Atomic int64_t body_bytes;       /* held by all exchanges */
    _Atomic int suspended, answering; /* connections that wait for a reply; that send one */
    _Atomic int exchanges;
    _Atomic int64_t last_active; /* when the last exchange ended */
    _Atomic int64_t next_crowding_line;
    _Atomic bool stopping, closing; /* no request may begin; no connection may begin or wait */
};

typedef struct Stream Stream;

typedef enum { PHASE_HEADERS, PHASE_BODY, PHASE_HANDLER, PHASE_DEFERRED, PHASE_SENDING } Phase;

/* Reference-counted. The connection holds a reference until the request is over. */
struct Exchange {
    HttpServer *server;
    struct MHD_Connection *connection;
    Peer *peer;
    Phase phase; /* only the connection's thread changes it */
    int64_t started_at;
    char *method, *target; /* as they were sent */
    Address client;
    Caller caller; /* a stranger until the request has a route */

    RouteMatch match;
    Problem *refusal;       /* found before the handler; sent once the client listens */
    unsigned retry_after_s; /* for that refusal, if it knows a time */
    size_t body_limit, received, charged;
    BlobWriter *writer;
    bool is_compressed;
    Blob *body;

    void *state;
    GDestroyNotify free_state;
    Handler *step, *hung_up;
    HangupWatch watch;

    GPtrArray *headers; /* names and values in turn */
    guint own_headers;  /* where the handler's start */
    const char *note;
    char module_name[64]; /* or its end */
    unsigned status;
    Rope *reply;
    RopePlace sent;
    Stream *stream; /* in place of `reply` */
    size_t streamed;
    Claim claim;
    Entry *entry; /* what the claim is for, if not the reply itself */
};

Exchange *exchange_new(HttpServer *server, struct MHD_Connection *connection, const char *target);
void exchange_unref(Exchange *exchange);

/* Before the handler, once the caller is known. */
void exchange_prepare_reply(Exchange *exchange);

/* The function of both pools. */
void exchange_run_step(void *exchange, void *unused);

/* stream.c: the connection's side of a stream. */

/* As libmicrohttpd's reader of content. After 0 the connection is suspended. */
ssize_t stream_read(Exchange *exchange, char *bytes, size_t room);

/* When the request is over, whether or not all was sent. */
void stream_close(Exchange *exchange);
void stream_free(Stream *stream);
void stream_run_feed(void *exchange, void *unused);

/* gate.c: who is asking. */

/* Puts the client behind a trusted proxy in the proxy's place. */
void gate_find_client(Exchange *exchange);

/* Learns the caller. NULL if it may use the request's route. */
Problem *gate_admit(Exchange *exchange);

/* intake.c: what happens to a request before its handler. A fault goes to exchange->refusal. */

/* Checks and routes the request. False if the client should be refused without reading its body. */
bool intake_begin(Exchange *exchange);

/* False if the connection should be closed. */
bool intake_receive(Exchange *exchange, const char *bytes, size_t size);
void intake_finish(Exchange *exchange);

/* Puts the plain bytes in the place of a compressed body. A few bytes can make this take seconds. */
void intake_unpack(Exchange *exchange);
