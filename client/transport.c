#include "client/transport.h"

#include "schema/version.h"
#include "support/compression.h"

#include <arpa/inet.h>
#include <curl/curl.h>

enum { CONNECT_MS = 10 * 1000, LARGEST_REPLY_MIB = 2048, SMALLEST_COMPRESSED_BODY = 4096 };

struct Transport {
    CURL *curl;
    char *server;
    char *base; /* the URL that paths follow */
    bool is_unix;
    const Credentials *credentials;
    char error[CURL_ERROR_SIZE];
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

static size_t receive(char *bytes, size_t one, size_t size, void *writer) {
    return blob_writer_append(writer, bytes, one * size) ? size : 0;
}

static void configure(Transport *transport, const char *socket, bool is_local) {
    CURL *curl = transport->curl;
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, socket);
    curl_easy_setopt(curl, CURLOPT_PROXY, is_local ? "" : NULL);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "irmill/" IRMILL_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transport->error);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (transport->credentials->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, transport->credentials->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

Problem *transport_open(const char *server, const Credentials *credentials, Transport **transport) {
    const char *socket = g_str_has_prefix(server, "unix:") ? server + strlen("unix:") : NULL;
    g_autoptr(GUri) uri = parse_server(socket ? "localhost" : server);
    if (!uri || (socket && !*socket))
        return problem_with_hint(problem_new(0, "usage", "'%s' is not a server's address", server),
                                 g_strdup("give a URL such as http://127.0.0.1:7417, or unix:PATH"));
    char *base = g_uri_to_string(uri);
    if (g_str_has_suffix(base, "/"))
        base[strlen(base) - 1] = '\0';
    *transport = g_new(Transport, 1);
    **transport =
        (Transport){.curl = curl_easy_init(),
                    .server = socket ? g_strdup(server) : g_uri_to_string_partial(uri, G_URI_HIDE_PASSWORD),
                    .base = base,
                    .credentials = credentials,
                    .is_unix = socket != NULL};
    configure(*transport, socket, is_loopback(g_uri_get_host(uri)));
    return NULL;
}

void transport_free(Transport *transport) {
    if (!transport)
        return;
    curl_easy_cleanup(transport->curl);
    g_free(transport->server);
    g_free(transport->base);
    g_free(transport);
}

const char *transport_server(const Transport *transport) {
    return transport->server;
}

static struct curl_slist *with_header(struct curl_slist *headers, const char *name, const char *value) {
    g_autofree char *line = value ? g_strconcat(name, ": ", value, NULL) : NULL;
    return line ? curl_slist_append(headers, line) : headers;
}

static CURLcode perform(Transport *transport, const Call *call, BlobWriter *reply) {
    CURL *curl = transport->curl;
    bool compresses = call->body && !transport->is_unix && blob_size(call->body) >= SMALLEST_COMPRESSED_BODY;
    g_autoptr(Blob) packed =
        compresses ? compression_pack(blob_bytes(call->body), blob_size(call->body)) : NULL;
    const Blob *body = packed ? packed : call->body;
    g_autofree char *url = g_strconcat(transport->base, call->path, NULL);
    struct curl_slist *headers = with_header(NULL, "Accept", "application/json");
    headers = with_header(headers, "Content-Type", call->content_type);
    headers = with_header(headers, "Content-Encoding", packed ? "zstd" : NULL);
    headers = with_header(headers, "Irmill-Route", call->route ? call->route->hex : NULL);
    const Credentials *credentials = transport->credentials;
    g_autofree char *bearer = credentials->token ? g_strconcat("Bearer ", credentials->token, NULL) : NULL;
    headers = with_header(headers, "Authorization", bearer);
    headers = with_header(headers, "Irmill-Namespace", credentials->space);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)call->deadline_ms);
    curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    if (body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)blob_size(body));
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, blob_bytes(body));
    }
    CURLcode code = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    return code;
}

static Problem *no_answer(const Transport *transport, CURLcode code) {
    if (code == CURLE_WRITE_ERROR)
        return problem_new(0, "no_answer", "the reply from %s does not fit in memory, or in %d MiB",
                           transport->server, LARGEST_REPLY_MIB);
    Problem *problem = problem_new(0, "no_answer", "no answer from %s: %s", transport->server,
                                   *transport->error ? transport->error : curl_easy_strerror(code));
    if (code == CURLE_COULDNT_CONNECT)
        problem->hint = g_strdup("start a server with irmilld, or name one with --server or IRMILL_SERVER");
    else if (code == CURLE_PEER_FAILED_VERIFICATION)
        problem->hint = g_strdup("IRMILL_CA_FILE names the certificates to trust");
    else if (code == CURLE_OPERATION_TIMEDOUT)
        problem->hint = g_strdup("--deadline-ms sets how long to wait for a reply");
    return problem;
}

static Delivery delivery_of(CURLcode code) {
    switch (code) {
    case CURLE_COULDNT_CONNECT:
    case CURLE_COULDNT_RESOLVE_HOST:
        return DELIVERY_UNREACHABLE;
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_SSL_CONNECT_ERROR:
        return DELIVERY_BROKEN;
    case CURLE_OPERATION_TIMEDOUT:
        return DELIVERY_LATE;
    default:
        return DELIVERY_FAILED;
    }
}

Delivery transport_send(Transport *transport, const Call *call, Answer *answer, Problem **problem) {
    g_autoptr(BlobWriter) writer = blob_writer_new((size_t)LARGEST_REPLY_MIB << 20);
    CURLcode code = perform(transport, call, writer);
    Blob *body = code == CURLE_OK ? blob_writer_finish(g_steal_pointer(&writer)) : NULL;
    if (!body) {
        *problem = no_answer(transport, code == CURLE_OK ? CURLE_WRITE_ERROR : code);
        return delivery_of(code);
    }
    long status = 0;
    curl_off_t retry_after = 0;
    curl_easy_getinfo(transport->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(transport->curl, CURLINFO_RETRY_AFTER, &retry_after);
    *answer = (Answer){(unsigned)status, retry_after, body};
    return DELIVERY_ANSWERED;
}
