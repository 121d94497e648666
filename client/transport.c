#include "client/transport.h"

#include "client/wire.h"
#include "schema/batch.h"
#include "schema/version.h"
#include "support/compression.h"

#include <arpa/inet.h>

enum { LARGEST_REPLY_MIB = 2048, SMALLEST_COMPRESSED_BODY = 4096 };

struct Transport {
    LocalLink *local; /* one of these two */
    CurlLink *remote;
    char *server;
    char *base; /* the URL that paths follow */
    bool is_unix;
    const Credentials *credentials;
};

static bool is_loopback(const char *host) {
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, host, &v4) == 1)
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &v6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&v6);
    return g_ascii_strcasecmp(host, "localhost") == 0 || g_str_has_suffix(host, ".localhost");
}

/* NULL unless the server can be reached by HTTP. */
static GUri *parse_server(const char *server) {
    g_autofree char *url = g_strconcat(strstr(server, "://") ? "" : "http://", server, NULL);
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED, NULL);
    if (!uri || !g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(uri)))
        return NULL;
    const char *host = g_uri_get_host(uri);
    return host && *host && !g_uri_get_query(uri) && !g_uri_get_fragment(uri) ? g_steal_pointer(&uri) : NULL;
}

Problem *transport_open(const char *server, const Credentials *credentials, Transport **transport) {
    const char *socket = strstr(server, "unix:") == server ? server + strlen("unix:") : NULL;
    g_autoptr(GUri) uri = parse_server(socket ? "localhost" : server);
    if (!uri || (socket && !*socket))
        return problem_with_hint(problem_new(0, "usage", "'%s' is not a server's address", server),
                                 g_strdup("give a URL such as http://127.0.0.1:7417, or unix:PATH"));
    char *base = g_uri_to_string(uri);
    if (g_str_has_suffix(base, "/"))
        base[strlen(base) - 1] = '\0';
    *transport = g_new(Transport, 1);
    **transport =
        (Transport){.server = socket ? g_strdup(server) : g_uri_to_string_partial(uri, G_URI_HIDE_PASSWORD),
                    .base = base,
                    .credentials = credentials,
                    .is_unix = socket != NULL};
    bool is_local = is_loopback(g_uri_get_host(uri));
    if (is_local && g_str_equal(g_uri_get_scheme(uri), "http") && !g_uri_get_userinfo(uri))
        (*transport)->local = local_link_new(socket, uri);
    else
        (*transport)->remote = curl_link_new(base, credentials->ca_file, is_local);
    return NULL;
}

void transport_free(Transport *transport) {
    if (!transport)
        return;
    g_clear_pointer(&transport->local, local_link_free);
    g_clear_pointer(&transport->remote, curl_link_free);
    g_free(transport->server);
    g_free(transport->base);
    g_free(transport);
}

const char *transport_server(const Transport *transport) {
    return transport->server;
}

static void add_header(GStrvBuilder *headers, const char *name, const char *value) {
    g_autofree char *line = value ? g_strconcat(name, ": ", value, NULL) : NULL;
    if (line)
        g_strv_builder_add(headers, line);
}

static GStrv headers_of(const Credentials *credentials, const Call *call, bool is_packed) {
    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
    g_autofree char *bearer = credentials->token ? g_strconcat("Bearer ", credentials->token, NULL) : NULL;
    add_header(headers, "User-Agent", "irmill/" IRMILL_VERSION);
    add_header(headers, "Accept",
               call->bare ? "application/json, application/octet-stream" : "application/json");
    add_header(headers, "Content-Type", call->content_type);
    add_header(headers, "Content-Encoding", is_packed ? "zstd" : NULL);
    add_header(headers, "Irmill-Route", call->route ? call->route->hex : NULL);
    add_header(headers, "Authorization", bearer);
    add_header(headers, "Irmill-Namespace", credentials->space);
    return g_strv_builder_end(headers);
}

void answer_note_header(Answer *answer, const char *line, size_t size) {
    g_autofree char *name = g_strndup(line, size);
    char *value = strchr(name, ':');
    if (!value)
        return;
    *value++ = '\0';
    g_strstrip(value);
    if (g_ascii_strcasecmp(name, "Retry-After") == 0)
        g_ascii_string_to_signed(value, 10, 0, G_MAXINT64, &answer->retry_after_s, NULL);
    else if (g_ascii_strcasecmp(name, "Content-Type") == 0)
        answer->is_lines = g_str_has_prefix(value, BATCH_REPLY_TYPE);
    else if (g_ascii_strcasecmp(name, "Irmill-Sha256") == 0)
        digest_parse(value, &answer->sha256);
    else if (g_ascii_strcasecmp(name, "Irmill-Cache") == 0)
        answer->cached = g_str_equal(value, "hit");
    else if (g_ascii_strcasecmp(name, "Irmill-Llvm-Version") == 0)
        g_strlcpy(answer->llvm_version, value, sizeof answer->llvm_version);
}

static bool pass_on_lines(Wire *wire, const char *bytes, size_t size) {
    GString *line = wire->partial_line;
    for (const char *end; (end = memchr(bytes, '\n', size));) {
        g_string_append_len(line, bytes, end - bytes);
        wire->on_line(line->str, line->len, wire->line_data);
        g_string_truncate(line, 0);
        size -= (size_t)(end + 1 - bytes);
        bytes = end + 1;
    }
    g_string_append_len(line, bytes, (gssize)size);
    return line->len >> 20 < LARGEST_REPLY_MIB;
}

bool wire_receive(Wire *wire, const char *bytes, size_t size) {
    wire->received += size;
    wire->is_too_large = wire->on_line && wire->answer->is_lines
                             ? !pass_on_lines(wire, bytes, size)
                             : !blob_writer_append(wire->reply, bytes, size);
    return !wire->is_too_large;
}

static Problem *no_answer(const Transport *transport, const Wire *wire, Delivery delivery) {
    if (wire->is_too_large)
        return problem_new(0, "no_answer", "the reply from %s does not fit in memory, or in %d MiB",
                           transport->server, LARGEST_REPLY_MIB);
    Problem *problem = problem_new(0, "no_answer", "no answer from %s: %s", transport->server, wire->reason);
    if (delivery == DELIVERY_UNREACHABLE)
        problem->hint = g_strdup("start a server with irmilld, or name one with --server or IRMILL_SERVER");
    else if (wire->is_untrusted)
        problem->hint = g_strdup("IRMILL_CA_FILE names the certificates to trust");
    else if (delivery == DELIVERY_LATE)
        problem->hint = g_strdup("--deadline-ms sets how long to wait for a reply");
    return problem;
}

Delivery transport_send(Transport *transport, const Call *call, Answer *answer, Problem **problem) {
    bool compresses = call->body && !transport->is_unix && blob_size(call->body) >= SMALLEST_COMPRESSED_BODY;
    g_autoptr(Blob) packed =
        compresses ? compression_pack(blob_bytes(call->body), blob_size(call->body)) : NULL;
    g_auto(GStrv) headers = headers_of(transport->credentials, call, packed != NULL);
    g_autoptr(BlobWriter) reply = blob_writer_new((size_t)LARGEST_REPLY_MIB << 20);
    g_autoptr(GString) partial_line = call->on_line ? g_string_new(NULL) : NULL;
    Answer heard = {0};
    Wire wire = {.method = call->method ? call->method
                           : call->body ? "POST"
                                        : "GET",
                 .path = call->path,
                 .headers = (const char *const *)headers,
                 .body = packed ? packed : call->body,
                 .deadline_ms = call->deadline_ms,
                 .answer = &heard,
                 .reply = reply,
                 .on_line = call->on_line,
                 .line_data = call->line_data,
                 .partial_line = partial_line};
    Delivery delivery = transport->local ? local_link_exchange(transport->local, &wire)
                                         : curl_link_exchange(transport->remote, &wire);
    if (delivery == DELIVERY_ANSWERED && !(heard.body = blob_writer_finish(g_steal_pointer(&reply)))) {
        wire.is_too_large = true;
        delivery = DELIVERY_FAILED;
    }
    if (heard.body)
        *answer = heard;
    else
        *problem = no_answer(transport, &wire, delivery);
    return delivery;
}
