/* The connection is suspended whenever its client has read all that there is. */
#include "server/http/stream.h"

#include "server/common/lock.h"
#include "server/http/internal.h"

enum { MOST_UNREAD_BYTES = 256 * 1024 };

typedef struct {
    Rope *bytes;
    RopePlace sent;
    size_t unread;
    Claim claim;
} Part;

struct Stream {
    Handler *feed;

    GMutex lock; /* guards all below */
    GQueue parts;
    size_t unread;
    bool is_suspended;
    bool is_counted; /* among the server's suspended connections, until it is heard of again */
    bool is_being_fed, wants_feeding;
    bool has_ended, is_abandoned;
};

static void free_part(void *data) {
    Part *part = data;
    rope_unref(part->bytes);
    claim_release(&part->claim);
    g_free(part);
}

void stream_free(Stream *stream) {
    g_queue_clear_full(&stream->parts, free_part);
    g_mutex_clear(&stream->lock);
    g_free(stream);
}

/* The lock is held, here and in the next two. */
static void resume(Exchange *exchange) {
    if (exchange->stream->is_suspended)
        MHD_resume_connection(exchange->connection);
    exchange->stream->is_suspended = false;
}

static void note_running(Exchange *exchange) {
    exchange->server->suspended -= exchange->stream->is_counted;
    exchange->stream->is_counted = false;
}

static void ask_for_feeding(Exchange *exchange) {
    Stream *stream = exchange->stream;
    stream->wants_feeding = true;
    if (stream->is_being_fed || stream->has_ended)
        return;
    stream->is_being_fed = true;
    g_thread_pool_push(exchange->server->feeders, exchange, NULL);
}

void stream_wake(Exchange *exchange) {
    LOCK_UNTIL_RETURN(&exchange->stream->lock);
    ask_for_feeding(exchange);
}

void stream_run_feed(void *data, G_GNUC_UNUSED void *unused) {
    Exchange *exchange = data;
    Stream *stream = exchange->stream;
    g_mutex_lock(&stream->lock);
    while (stream->wants_feeding && !stream->has_ended) {
        stream->wants_feeding = false;
        g_mutex_unlock(&stream->lock);
        stream->feed(exchange);
        g_mutex_lock(&stream->lock);
    }
    stream->is_being_fed = false;
    bool has_ended = stream->has_ended;
    g_mutex_unlock(&stream->lock);
    if (!has_ended)
        return;
    exchange->server->streams--;
    exchange_unref(exchange);
}

static void abandon(Exchange *exchange) {
    LOCK_UNTIL_RETURN(&exchange->stream->lock);
    exchange->stream->is_abandoned = true;
    resume(exchange);
    ask_for_feeding(exchange);
}

void stream_begin(Exchange *exchange, const char *type, Handler *feed) {
    exchange->stream = g_new(Stream, 1);
    *exchange->stream = (Stream){.feed = feed};
    g_mutex_init(&exchange->stream->lock);
    g_atomic_rc_box_acquire(exchange);
    exchange->server->streams++;
    exchange_add_header(exchange, "Content-Type", type);
    exchange_add_header(exchange, "X-Accel-Buffering", "no"); /* or nginx would hold the parts back */
    exchange->status = MHD_HTTP_OK;
    exchange_on_hangup(exchange, abandon);
    MHD_resume_connection(exchange->connection);
    stream_wake(exchange);
}

Problem *stream_send(Exchange *exchange, Rope *bytes) {
    Part *part = g_new(Part, 1);
    *part = (Part){.bytes = bytes, .unread = rope_size(bytes), .claim = exchange->claim};
    if (!claim_share(&part->claim, bytes, rope_weight(bytes))) {
        Problem *problem = claim_refusal(&part->claim);
        free_part(part);
        return problem;
    }
    LOCK_UNTIL_RETURN(&exchange->stream->lock);
    exchange->stream->unread += rope_size(bytes);
    g_queue_push_tail(&exchange->stream->parts, part);
    resume(exchange);
    return NULL;
}

void stream_end(Exchange *exchange) {
    LOCK_UNTIL_RETURN(&exchange->stream->lock);
    exchange->stream->has_ended = true;
    resume(exchange);
}

bool stream_is_full(Exchange *exchange) {
    LOCK_UNTIL_RETURN(&exchange->stream->lock);
    return exchange->stream->unread >= MOST_UNREAD_BYTES;
}

bool stream_is_abandoned(Exchange *exchange) {
    LOCK_UNTIL_RETURN(&exchange->stream->lock);
    return exchange->stream->is_abandoned;
}

/* The lock is held. It is counted before the check, so that a stopping server either sees this connection or
 * is seen by it. */
static ssize_t suspend(Exchange *exchange) {
    exchange->server->suspended++;
    exchange->stream->is_counted = true;
    if (exchange->server->closing)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    exchange->stream->is_suspended = true;
    MHD_suspend_connection(exchange->connection);
    return 0;
}

ssize_t stream_read(Exchange *exchange, char *bytes, size_t room) {
    Stream *stream = exchange->stream;
    LOCK_UNTIL_RETURN(&stream->lock);
    if (stream->is_suspended)
        return 0;
    note_running(exchange);
    if (stream->is_abandoned)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    Part *part = g_queue_peek_head(&stream->parts);
    if (!part)
        return stream->has_ended ? MHD_CONTENT_READER_END_OF_STREAM : suspend(exchange);
    size_t size = rope_read(part->bytes, &part->sent, bytes, room);
    stream->unread -= size;
    if (!(part->unread -= size))
        free_part(g_queue_pop_head(&stream->parts));
    if (!stream->unread)
        ask_for_feeding(exchange);
    return size ? (ssize_t)size : MHD_CONTENT_READER_END_WITH_ERROR;
}

void stream_close(Exchange *exchange) {
    if (watchdog_unwatch(exchange->server->watchdog, &exchange->watch))
        exchange_unref(exchange);
    LOCK_UNTIL_RETURN(&exchange->stream->lock);
    exchange->stream->is_abandoned = true;
    exchange->stream->is_suspended = false;
    note_running(exchange);
    ask_for_feeding(exchange);
}
