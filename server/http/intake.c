#include "server/http/internal.h"
#include "server/http/origin.h"

#include <errno.h>

/* A client that sends all of its body before it reads gets to see a refusal only if the body is read too. */
enum { MOST_DISCARDED_BYTES = 1 << 30 };

static Problem *too_large(const Exchange *exchange) {
    if (!exchange->body_limit)
        return problem_new(413, "body_too_large", "this route takes no body");
    if (exchange->caller.role == ROLE_ANONYMOUS)
        return problem_new(413, "body_too_large",
                           "the body is larger than the limit of %zu bytes without a token",
                           exchange->body_limit);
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
    bool is_zstd = encoding && g_ascii_strcasecmp(encoding, "zstd") == 0;
    if (encoding && !is_zstd && g_ascii_strcasecmp(encoding, "identity") != 0)
        return problem_new(415, "unsupported_encoding", "a body may be compressed with zstd, but not '%s'",
                           encoding);
    exchange->body_limit = route && route->body_limit ? route->body_limit(exchange) : 0;
    if (announced > exchange->body_limit)
        return too_large(exchange);
    if (exchange->body_limit)
        exchange->writer = blob_writer_new(exchange->body_limit);
    if (exchange->body_limit && is_zstd && !(exchange->unpacker = ZSTD_createDStream()))
        return cannot_keep_body();
    return NULL;
}

bool intake_begin(Exchange *exchange) {
    const char *length = exchange_header(exchange, "Content-Length");
    uint64_t announced = length ? g_ascii_strtoull(length, NULL, 10) : 0;
    gate_find_client(exchange);
    Problem *problem = origin_check(exchange, exchange->server->listener);
    if (!problem && exchange->server->stopping)
        problem = problem_shutting_down();
    if (!problem)
        problem = find_route(exchange);
    if (!problem)
        problem = gate_admit(exchange);
    if (!problem)
        problem = prepare_for_body(exchange, announced);
    exchange->refusal = problem;
    return !problem ||
           (!exchange_header(exchange, "Expect") && announced <= exchange->body_limit + MOST_DISCARDED_BYTES);
}

static Problem *keep(Exchange *exchange, const char *bytes, size_t size) {
    if (exchange->received > exchange->body_limit || exchange->charged + size > exchange->body_limit)
        return too_large(exchange);
    exchange->charged += size;
    int64_t held = atomic_fetch_add(&exchange->server->body_bytes, (int64_t)size) + (int64_t)size;
    if (held > exchange_service(exchange)->settings->body_budget)
        return problem_new(503, "overloaded", "the server holds too many request bodies");
    return blob_writer_append(exchange->writer, bytes, size) ? NULL : cannot_keep_body();
}

/* The limit and the budget count the unpacked bytes, and zstd's window never holds more than those. */
static Problem *unpack_and_keep(Exchange *exchange, const char *bytes, size_t size) {
    char unpacked[64 * 1024];
    ZSTD_inBuffer input = {bytes, size, 0};
    for (bool has_more = true; has_more;) {
        ZSTD_outBuffer output = {unpacked, sizeof unpacked, 0};
        size_t awaited = ZSTD_decompressStream(exchange->unpacker, &output, &input);
        if (ZSTD_isError(awaited))
            return problem_new(400, "invalid_encoding", "the body is not valid zstd: %s",
                               ZSTD_getErrorName(awaited));
        Problem *problem = keep(exchange, unpacked, output.pos);
        if (problem)
            return problem;
        exchange->is_mid_frame = awaited != 0;
        has_more = input.pos < input.size || (awaited && output.pos == output.size);
    }
    return NULL;
}

bool intake_receive(Exchange *exchange, const char *bytes, size_t size) {
    exchange->received += size;
    if (!exchange->refusal)
        exchange->refusal = (exchange->unpacker ? unpack_and_keep : keep)(exchange, bytes, size);
    if (exchange->refusal) {
        g_clear_pointer(&exchange->writer, blob_writer_free);
        g_clear_pointer(&exchange->unpacker, ZSTD_freeDStream);
        exchange->server->body_bytes -= (int64_t)exchange->charged;
        exchange->charged = 0;
    }
    return exchange->received <= exchange->body_limit + MOST_DISCARDED_BYTES;
}

void intake_finish(Exchange *exchange) {
    g_clear_pointer(&exchange->unpacker, ZSTD_freeDStream);
    if (!exchange->refusal && exchange->is_mid_frame)
        exchange->refusal = problem_new(400, "invalid_encoding", "the body's zstd stream is cut short");
    if (exchange->refusal || !exchange->writer)
        return;
    exchange->body = blob_writer_finish(g_steal_pointer(&exchange->writer));
    if (!exchange->body)
        exchange->refusal = cannot_keep_body();
}
