#include "server/http/internal.h"
#include "server/http/origin.h"

#include <errno.h>
#include <zstd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_DStream, ZSTD_freeDStream)

/* A client that sends all of its body before it reads gets to see a refusal only if the body is read too. */
enum { MOST_DISCARDED_BYTES = 1 << 30 };

static Problem *too_large(const Exchange *exchange) {
    if (!exchange->body_limit)
        return problem_new(413, "body_too_large", "this route takes no body");
    if (exchange->caller.role == ROLE_ANONYMOUS)
        return problem_new(413, "body_too_large",
                           "the body is larger than the limit of %zu bytes without a token",
                           exchange->body_limit);
    if (exchange->match.route->handler == handle_put_file)
        return problem_with_hint(
            problem_new(413, "body_too_large", "the file is larger than the limit of %zu bytes",
                        exchange->body_limit),
            g_strdup("the server's operator can raise --max-body-size and --max-files-size"));
    bool is_json = exchange_header_names_type(exchange, "Content-Type", "application/json");
    return problem_with_hint(
        problem_new(413, "body_too_large", "the body is larger than the limit of %zu bytes",
                    exchange->body_limit),
        g_strdup(is_json ? "send a large module as the body itself, with the other fields in the query"
                         : "bitcode is smaller than text; the server's operator can raise --max-body-size"));
}

static Problem *cannot_keep_body(void) {
    return problem_new(503, "overloaded", "the server cannot hold the body: %s", g_strerror(errno));
}

static Problem *find_route(Exchange *exchange) {
    RouteMatch *match = &exchange->match;
    Problem *problem =
        route_find(exchange_service(exchange)->settings->node, exchange->method, exchange->target, match);
    if (problem || match->route || g_str_equal(exchange->method, "OPTIONS"))
        return problem;
    exchange_add_header(exchange, "Allow", match->methods);
    return problem_new(405, "method_not_allowed", "this path takes %s, but not %s", match->methods,
                       exchange->method);
}

static Problem *prepare_for_body(Exchange *exchange, uint64_t announced) {
    const Route *route = exchange->match.route;
    const char *encoding = exchange_header(exchange, "Content-Encoding");
    exchange->is_compressed = encoding && g_ascii_strcasecmp(encoding, "zstd") == 0;
    if (encoding && !exchange->is_compressed && g_ascii_strcasecmp(encoding, "identity") != 0)
        return problem_new(415, "unsupported_encoding", "a body may be compressed with zstd, but not '%s'",
                           encoding);
    exchange->body_limit = route && route->body_limit ? route->body_limit(exchange) : 0;
    if (announced > exchange->body_limit)
        return too_large(exchange);
    if (!exchange->body_limit)
        return NULL;
    exchange->writer = blob_writer_new(exchange->body_limit);
    blob_writer_expect(exchange->writer, announced);
    return NULL;
}

static enum MHD_Result count_framing(void *count, G_GNUC_UNUSED enum MHD_ValueKind kind, const char *name,
                                     G_GNUC_UNUSED const char *value) {
    *(int *)count +=
        g_ascii_strcasecmp(name, "Content-Length") == 0 || g_ascii_strcasecmp(name, "Transfer-Encoding") == 0;
    return MHD_YES;
}

/* libmicrohttpd picks one of several lengths, and a proxy may have picked another. It reads a body in an
 * unknown coding until the connection closes. */
static Problem *check_framing(const Exchange *exchange) {
    int count = 0;
    MHD_get_connection_values(exchange->connection, MHD_HEADER_KIND, count_framing, &count);
    const char *coding = exchange_header(exchange, "Transfer-Encoding");
    if (count <= 1 && (!coding || g_ascii_strcasecmp(coding, "chunked") == 0))
        return NULL;
    return problem_new(400, "invalid_encoding",
                       "a body needs either one Content-Length or one 'Transfer-Encoding: chunked'");
}

/* A busy node must not pass for a dead one. */
static Problem *check_room(const Exchange *exchange) {
    const Route *route = exchange->match.route;
    if (!exchange->peer->is_excess || (route && route->handler == handle_health))
        return NULL;
    return problem_new(503, "overloaded", "all %d of the server's connections are busy",
                       (int)exchange_service(exchange)->settings->max_connections);
}

bool intake_begin(Exchange *exchange) {
    const char *length = exchange_header(exchange, "Content-Length");
    uint64_t announced = length ? g_ascii_strtoull(length, NULL, 10) : 0;
    gate_find_client(exchange);
    exchange->refusal = check_framing(exchange);
    if (exchange->refusal)
        return false;
    Problem *problem = origin_check(exchange, exchange->server->listener);
    if (!problem && exchange->server->stopping)
        problem = problem_shutting_down();
    if (!problem)
        problem = find_route(exchange);
    if (!problem)
        problem = check_room(exchange);
    if (!problem)
        problem = gate_admit(exchange);
    if (!problem)
        problem = prepare_for_body(exchange, announced);
    exchange->refusal = problem;
    return !problem ||
           (!exchange_header(exchange, "Expect") && announced <= exchange->body_limit + MOST_DISCARDED_BYTES);
}

static Problem *keep(Exchange *exchange, const char *bytes, size_t size) {
    if (!exchange->writer || blob_writer_size(exchange->writer) + size > exchange->body_limit)
        return too_large(exchange);
    exchange->charged += size;
    int64_t held = atomic_fetch_add(&exchange->server->body_bytes, (int64_t)size) + (int64_t)size;
    if (held > exchange_service(exchange)->settings->body_budget)
        return problem_new(503, "overloaded", "the server holds too many request bodies");
    return blob_writer_append(exchange->writer, bytes, size) ? NULL : cannot_keep_body();
}

static void discard(Exchange *exchange) {
    g_clear_pointer(&exchange->writer, blob_writer_free);
    exchange->server->body_bytes -= (int64_t)exchange->charged;
    exchange->charged = 0;
}

bool intake_receive(Exchange *exchange, const char *bytes, size_t size) {
    exchange->received += size;
    if (!exchange->refusal)
        exchange->refusal = keep(exchange, bytes, size);
    if (exchange->refusal)
        discard(exchange);
    return exchange->received <= exchange->body_limit + MOST_DISCARDED_BYTES;
}

void intake_finish(Exchange *exchange) {
    if (exchange->refusal || !exchange->writer)
        return;
    exchange->body = blob_writer_finish(g_steal_pointer(&exchange->writer));
    if (!exchange->body)
        exchange->refusal = cannot_keep_body();
}

/* The limit and the budget count the unpacked bytes, and zstd's window never holds more than those. */
static Problem *unpack_and_keep(Exchange *exchange, const Blob *packed) {
    g_autoptr(ZSTD_DStream) unpacker = ZSTD_createDStream();
    if (!unpacker)
        return cannot_keep_body();
    char unpacked[64 * 1024];
    ZSTD_inBuffer input = {blob_bytes(packed), blob_size(packed), 0};
    size_t awaited = 0;
    for (bool has_more = input.size > 0; has_more;) {
        ZSTD_outBuffer output = {unpacked, sizeof unpacked, 0};
        awaited = ZSTD_decompressStream(unpacker, &output, &input);
        if (ZSTD_isError(awaited))
            return problem_new(400, "invalid_encoding", "the body is not valid zstd: %s",
                               ZSTD_getErrorName(awaited));
        Problem *problem = keep(exchange, unpacked, output.pos);
        if (problem)
            return problem;
        has_more = input.pos < input.size || (awaited && output.pos == output.size);
    }
    return awaited ? problem_new(400, "invalid_encoding", "the body's zstd stream is cut short") : NULL;
}

void intake_unpack(Exchange *exchange) {
    g_autoptr(Blob) packed = g_steal_pointer(&exchange->body);
    discard(exchange);
    exchange->writer = blob_writer_new(exchange->body_limit);
    exchange->refusal = unpack_and_keep(exchange, packed);
    if (exchange->refusal)
        discard(exchange);
    intake_finish(exchange);
}
