/* Leads each request through its phases, in the order in which libmicrohttpd calls back. */
#include "server/common/error.h"
#include "server/common/log.h"
#include "server/compile/usage.h"
#include "server/http/internal.h"
#include "server/http/metrics.h"
#include "server/http/origin.h"
#include "server/http/promptness.h"
#include "support/cores.h"
#include "support/text_file.h"

enum {
    /* Bounds the request line and the headers. libmicrohttpd zeroes it for every request, and reads a body
     * in pieces of half its size. */
    CONNECTION_MEMORY = 64 * 1024,
    REPLY_PIECE = 64 * 1024,
    SLOWEST_BYTES_PER_S = 16 * 1024,
    MOST_HTTP_THREADS = 8,
    FEWEST_HELPERS = 4,
    /* Past --max-connections, so that a client can be told that there is no room. */
    SPARE_CONNECTIONS = 64,
    SPARE_CONNECTION_MS = 2000,
    CROWDING_LOG_PERIOD_US = 10 * G_USEC_PER_SEC,
    LAST_REPLIES_US = 10 * G_USEC_PER_SEC,
    LAST_CONNECTIONS_US = 2 * G_USEC_PER_SEC,
};

/* GnuTLS would also take 1.0 and 1.1. */
#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

static int64_t after_ms(int64_t milliseconds) {
    return g_get_monotonic_time() + milliseconds * G_TIME_SPAN_MILLISECOND;
}

static int64_t client_deadline(const HttpServer *server) {
    return after_ms(server->service->settings->client_timeout_ms);
}

static int64_t time_earned_by(size_t bytes) {
    return (int64_t)bytes * G_USEC_PER_SEC / SLOWEST_BYTES_PER_S;
}

static void enter_phase(Exchange *exchange, Phase phase) {
    HttpServer *server = exchange->server;
    if (phase == PHASE_SENDING)
        server->answering++;
    if (exchange->phase == PHASE_DEFERRED)
        server->suspended--;
    if (exchange->phase == PHASE_SENDING)
        server->answering--;
    exchange->phase = phase;
}

/* A query would drown the rest, and the module's name says more. */
static void log_request(const Exchange *exchange, bool completed) {
    enum { LONGEST_PATH = 200 };
    const Caller *caller = &exchange->caller;
    int path_length = (int)MIN(strcspn(exchange->target, "?"), LONGEST_PATH);
    log_line("%s%s%s %.16s %.*s %u %zu %zu %.2fms %s%s%s%s", caller->has_token ? caller->owner.name : "",
             caller->has_token ? "@" : "", address_text(&exchange->client).text,
             exchange->method ? exchange->method : "-", path_length, exchange->target, exchange->status,
             exchange->received, exchange->reply ? rope_size(exchange->reply) : exchange->streamed,
             (double)(g_get_monotonic_time() - exchange->started_at) / 1000,
             exchange->note ? exchange->note : "-", completed ? "" : " aborted",
             *exchange->module_name ? " for " : "", exchange->module_name);
}

/* libmicrohttpd does not report the end of every request whose line it showed: not if the query fills the
 * connection's memory. So the peer owns the exchange, and its next request or its end also come here. */
static void end_request(Peer *peer, bool completed) {
    Exchange *exchange = g_steal_pointer(&peer->request);
    if (!exchange)
        return;
    if (exchange->stream)
        stream_close(exchange);
    log_request(exchange, completed);
    peer->deadline = after_ms(exchange->server->service->settings->idle_timeout_ms);
    peer->idle_since = g_get_monotonic_time();
    enter_phase(exchange, PHASE_HEADERS);
    exchange_unref(exchange);
}

static enum MHD_Result may_connect(void *server, G_GNUC_UNUSED const struct sockaddr *address,
                                   G_GNUC_UNUSED socklen_t length) {
    return ((const HttpServer *)server)->closing ? MHD_NO : MHD_YES;
}

static void find_room(HttpServer *server, Peer *peer) {
    unsigned most = (unsigned)server->service->settings->max_connections;
    Room room = watchdog_make_room(server->watchdog, peer, most);
    peer->is_excess = room == ROOM_NONE;
    if (room == ROOM_FREE)
        return;
    if (room == ROOM_MADE)
        metrics_count_eviction();
    int64_t now = g_get_monotonic_time(), due = server->next_crowding_line;
    if (now >= due &&
        atomic_compare_exchange_strong(&server->next_crowding_line, &due, now + CROWDING_LOG_PERIOD_US))
        log_line("warning: all %u of --max-connections are open, so %s", most,
                 peer->is_excess ? "new ones get 503" : "idle ones are closed");
}

static void on_connection(void *data, struct MHD_Connection *connection, void **peer,
                          enum MHD_ConnectionNotificationCode event) {
    HttpServer *server = data;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        promptness_ask(); /* libmicrohttpd has no callback for the start of a thread */
        int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        Peer *added = *peer = watchdog_add_peer(server->watchdog, fd, client_deadline(server));
        find_room(server, added);
        if (added->is_excess)
            added->deadline = after_ms(SPARE_CONNECTION_MS);
    } else {
        end_request(*peer, false);
        watchdog_remove_peer(server->watchdog, *peer);
    }
}

/* The one callback that sees the target before it is decoded. */
static void *on_request_line(void *server, const char *target, struct MHD_Connection *connection) {
    Exchange *exchange = exchange_new(server, connection, target ? target : "");
    end_request(exchange->peer, false);
    exchange->peer->request = exchange;
    exchange->peer->idle_since = 0;
    if (exchange->peer->is_excess)
        find_room(server, exchange->peer);
    exchange->peer->deadline =
        exchange->peer->is_excess ? after_ms(SPARE_CONNECTION_MS) : client_deadline(server);
    return exchange;
}

static ssize_t read_reply(void *data, G_GNUC_UNUSED uint64_t position, char *bytes, size_t room) {
    Exchange *exchange = data;
    size_t size = rope_read(exchange->reply, &exchange->sent, bytes, room);
    return size ? (ssize_t)size : MHD_CONTENT_READER_END_WITH_ERROR;
}

/* The client's clock stands still while it waits for the next part. */
static ssize_t read_stream(void *data, G_GNUC_UNUSED uint64_t position, char *bytes, size_t room) {
    Exchange *exchange = data;
    ssize_t size = stream_read(exchange, bytes, room);
    if (size < 0)
        return size;
    int64_t deadline = exchange->peer->deadline == NO_DEADLINE ? client_deadline(exchange->server)
                                                               : exchange->peer->deadline;
    exchange->peer->deadline = size ? deadline + time_earned_by((size_t)size) : NO_DEADLINE;
    exchange->streamed += (size_t)size;
    return size;
}

/* The exchange holds the reply until the request is over. */
static struct MHD_Response *create_response(Exchange *exchange) {
    if (exchange->stream)
        return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, REPLY_PIECE, read_stream, exchange, NULL);
    size_t size = rope_size(exchange->reply);
    const char *bytes = rope_bytes(exchange->reply);
    return bytes ? MHD_create_response_from_buffer(size, (char *)bytes, MHD_RESPMEM_PERSISTENT)
                 : MHD_create_response_from_callback(size, REPLY_PIECE, read_reply, exchange, NULL);
}

static enum MHD_Result send_reply(Exchange *exchange) {
    enter_phase(exchange, PHASE_SENDING);
    exchange->peer->deadline =
        client_deadline(exchange->server) + time_earned_by(exchange->stream ? 0 : rope_size(exchange->reply));
    struct MHD_Response *response = create_response(exchange);
    if (!response)
        return MHD_NO;
    for (guint i = 0; i < exchange->headers->len; i += 2)
        MHD_add_response_header(response, exchange->headers->pdata[i], exchange->headers->pdata[i + 1]);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (exchange->server->stopping || exchange->peer->is_excess)
        MHD_add_response_header(response, "Connection", "close");
    enum MHD_Result queued = MHD_queue_response(exchange->connection, exchange->status, response);
    MHD_destroy_response(response);
    metrics_count_reply(exchange->status, exchange->match.route ? exchange->match.route->pattern : "",
                        g_strcmp0(exchange->note, "hit") == 0, g_get_monotonic_time() - exchange->started_at);
    if (exchange->caller.role != ROLE_STRANGER)
        usage_add(&exchange->caller.owner, exchange->caller.space, USAGE_REQUESTS, 1);
    return queued;
}

static void dispatch(Exchange *exchange) {
    if (exchange->refusal)
        exchange_refuse(exchange, exchange->refusal);
    else if (exchange->match.route)
        exchange->match.route->handler(exchange);
    else
        origin_answer_options(exchange, exchange->match.methods);
}

static void unpack_and_dispatch(Exchange *exchange) {
    intake_unpack(exchange);
    dispatch(exchange);
}

static enum MHD_Result answer(Exchange *exchange) {
    enter_phase(exchange, PHASE_HANDLER);
    exchange->peer->deadline = NO_DEADLINE;
    intake_finish(exchange);
    exchange_prepare_reply(exchange);
    if (exchange->body && exchange->is_compressed)
        exchange_defer(exchange, unpack_and_dispatch);
    else
        dispatch(exchange);
    return exchange->phase == PHASE_DEFERRED ? MHD_YES : send_reply(exchange);
}

static enum MHD_Result receive(Exchange *exchange, const char *bytes, size_t *size) {
    /* A fast start does not pay for a later stall. */
    int64_t earned = exchange->peer->deadline + time_earned_by(*size),
            latest = client_deadline(exchange->server);
    exchange->peer->deadline = MIN(earned, latest);
    bool goes_on = intake_receive(exchange, bytes, *size);
    *size = 0;
    return goes_on ? MHD_YES : MHD_NO;
}

static enum MHD_Result on_progress(G_GNUC_UNUSED void *server,
                                   G_GNUC_UNUSED struct MHD_Connection *connection,
                                   G_GNUC_UNUSED const char *path, const char *method,
                                   G_GNUC_UNUSED const char *version, const char *bytes, size_t *size,
                                   void **context) {
    Exchange *exchange = *context;
    switch (exchange->phase) {
    case PHASE_HEADERS:
        exchange->method = g_strdup(method);
        enter_phase(exchange, PHASE_BODY);
        /* A reply in this first call closes the connection. */
        return intake_begin(exchange) ? MHD_YES : answer(exchange);
    case PHASE_BODY:
        return *size ? receive(exchange, bytes, size) : answer(exchange);
    case PHASE_DEFERRED:
        return send_reply(exchange);
    default:
        return MHD_NO;
    }
}

static void on_request_over(G_GNUC_UNUSED void *server, G_GNUC_UNUSED struct MHD_Connection *connection,
                            void **context, enum MHD_RequestTerminationCode reason) {
    const Exchange *exchange = g_steal_pointer(context);
    if (exchange)
        end_request(exchange->peer, reason == MHD_REQUEST_TERMINATED_COMPLETED_OK);
}

static struct MHD_Daemon *start_daemon(HttpServer *server, int fd) {
    const Settings *settings = server->service->settings;
    unsigned threads = CLAMP(cores_available("/"), 2, MOST_HTTP_THREADS);
    /* The watchdog cannot see a reply's progress, so this is what ends one that is no longer read. */
    unsigned stalled_s = (unsigned)(MAX(settings->idle_timeout_ms, settings->client_timeout_ms) / 1000 + 1);
    unsigned flags =
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (server->tls_cert ? MHD_USE_TLS : 0);
    struct MHD_OptionItem plain[] = {{MHD_OPTION_END, 0, NULL}};
    struct MHD_OptionItem tls[] = {{MHD_OPTION_HTTPS_MEM_CERT, 0, server->tls_cert},
                                   {MHD_OPTION_HTTPS_MEM_KEY, 0, server->tls_key},
                                   {MHD_OPTION_HTTPS_PRIORITIES, 0, (char *)TLS_PRIORITIES},
                                   {MHD_OPTION_END, 0, NULL}};
    // clang-format off
    return MHD_start_daemon(flags, 0, may_connect, server, on_progress, server,
                            MHD_OPTION_ARRAY, server->tls_cert ? tls : plain,
                            MHD_OPTION_LISTEN_SOCKET, fd,
                            MHD_OPTION_THREAD_POOL_SIZE, threads,
                            MHD_OPTION_CONNECTION_LIMIT, (unsigned)settings->max_connections + SPARE_CONNECTIONS,
                            MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
                            MHD_OPTION_CONNECTION_TIMEOUT, stalled_s,
                            MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
                            MHD_OPTION_URI_LOG_CALLBACK, on_request_line, server,
                            MHD_OPTION_NOTIFY_COMPLETED, on_request_over, server,
                            MHD_OPTION_END);
    // clang-format on
}

static bool read_tls_files(HttpServer *server, GError **error) {
    const Settings *settings = server->service->settings;
    return !settings->tls_cert || ((server->tls_cert = text_file_read(settings->tls_cert, error)) &&
                                   (server->tls_key = text_file_read(settings->tls_key, error)));
}

static bool start_pool(GThreadPool **pool, GFunc run, GError **error) {
    int threads = MAX(FEWEST_HELPERS, (int)cores_available("/"));
    *pool = g_thread_pool_new(run, NULL, threads, true, error);
    return !*error;
}

HttpServer *http_server_start(const Service *service, Listener *listener, GError **error) {
    HttpServer *server = g_new0(HttpServer, 1);
    server->service = service;
    server->listener = listener;
    server->last_active = g_get_monotonic_time();
    server->watchdog = read_tls_files(server, error) ? watchdog_start(error) : NULL;
    if (server->watchdog && start_pool(&server->helpers, exchange_run_step, error) &&
        start_pool(&server->finders, exchange_run_step, error) &&
        start_pool(&server->feeders, stream_run_feed, error) &&
        !(server->daemon = start_daemon(server, g_steal_fd(&listener->fd))))
        fail(error, "cannot start the HTTP server%s",
             server->tls_cert
                 ? "; --tls-cert must be a certificate in PEM, and --tls-key its key, without a password"
                 : "");
    if (!server->daemon)
        g_clear_pointer(&server, http_server_stop);
    return server;
}

int64_t http_server_idle_ms(const HttpServer *server) {
    return server->exchanges ? 0 : (g_get_monotonic_time() - server->last_active) / G_TIME_SPAN_MILLISECOND;
}

void http_server_refuse_requests(HttpServer *server) {
    server->stopping = true;
}

/* libmicrohttpd 0.9.75 crashes if it meets a malformed request while it is being stopped. */
static void close_connections(HttpServer *server) {
    int64_t deadline = g_get_monotonic_time() + LAST_CONNECTIONS_US;
    do
        g_usleep(G_TIME_SPAN_MILLISECOND);
    while (watchdog_cut_off_peers(server->watchdog, NO_DEADLINE) && g_get_monotonic_time() < deadline);
}

void http_server_stop(HttpServer *server) {
    http_server_refuse_requests(server);
    /* libmicrohttpd aborts if it is stopped with a suspended connection. */
    int64_t deadline = g_get_monotonic_time() + LAST_REPLIES_US;
    while (server->suspended || (server->answering && g_get_monotonic_time() < deadline))
        g_usleep(G_TIME_SPAN_MILLISECOND);
    server->closing = true;
    if (server->daemon)
        close_connections(server);
    while (server->suspended)
        g_usleep(G_TIME_SPAN_MILLISECOND);
    if (server->helpers)
        g_thread_pool_free(server->helpers, false, true);
    if (server->finders)
        g_thread_pool_free(server->finders, false, true);
    g_clear_pointer(&server->daemon, MHD_stop_daemon);
    while (server->streams)
        g_usleep(G_TIME_SPAN_MILLISECOND);
    if (server->feeders)
        g_thread_pool_free(server->feeders, false, true);
    g_clear_pointer(&server->watchdog, watchdog_stop);
    g_free(server->tls_cert);
    g_free(server->tls_key);
    g_free(server);
}
