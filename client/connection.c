#include "client/connection.h"

#include "schema/version.h"

#include <arpa/inet.h>
#include <curl/curl.h>

enum { CONNECT_MS = 10 * 1000, GET_MS = 30 * 1000, DOWNLOAD_MS = 30 * 60 * 1000, LARGEST_REPLY_MIB = 2048 };

struct Connection {
    CURL *curl;
    char *server; /* for messages */
    char *base;   /* the URL that paths follow */
    int64_t deadline_ms;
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

static void configure(Connection *connection, const char *socket, bool is_local) {
    CURL *curl = connection->curl;
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, socket);
    curl_easy_setopt(curl, CURLOPT_PROXY, is_local ? "" : NULL);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "irmill/" IRMILL_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, connection->error);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
}

Problem *connection_open(const char *server, int64_t deadline_ms, Connection **connection) {
    server = server ? server : g_getenv("IRMILL_SERVER");
    server = server && *server ? server : CONNECTION_DEFAULT_SERVER;
    const char *socket = g_str_has_prefix(server, "unix:") ? server + strlen("unix:") : NULL;
    g_autoptr(GUri) uri = parse_server(socket ? "localhost" : server);
    if (!uri || (socket && !*socket))
        return problem_with_hint(problem_new(0, "usage", "'%s' is not a server's address", server),
                                 g_strdup("give a URL such as " CONNECTION_DEFAULT_SERVER ", or unix:PATH"));
    char *base = g_uri_to_string(uri);
    if (g_str_has_suffix(base, "/"))
        base[strlen(base) - 1] = '\0';
    *connection = g_new(Connection, 1);
    **connection =
        (Connection){.curl = curl_easy_init(),
                     .server = socket ? g_strdup(server) : g_uri_to_string_partial(uri, G_URI_HIDE_PASSWORD),
                     .base = base,
                     .deadline_ms = deadline_ms};
    configure(*connection, socket, is_loopback(g_uri_get_host(uri)));
    return NULL;
}

void connection_free(Connection *connection) {
    if (!connection)
        return;
    curl_easy_cleanup(connection->curl);
    g_free(connection->server);
    g_free(connection->base);
    g_free(connection);
}

static struct curl_slist *with_header(struct curl_slist *headers, const char *name, const char *value) {
    g_autofree char *line = value ? g_strconcat(name, ": ", value, NULL) : NULL;
    return line ? curl_slist_append(headers, line) : headers;
}

static CURLcode perform(Connection *connection, const Call *call, BlobWriter *body) {
    CURL *curl = connection->curl;
    g_autofree char *url = g_strconcat(connection->base, call->path, NULL);
    struct curl_slist *headers = with_header(NULL, "Accept", "application/json");
    headers = with_header(headers, "Content-Type", call->content_type);
    headers = with_header(headers, "Irmill-Route", call->route ? call->route->hex : NULL);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS,
                     (long)(connection->deadline_ms ? connection->deadline_ms : call->deadline_ms));
    curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    if (call->body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)blob_size(call->body));
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, blob_bytes(call->body));
    }
    CURLcode code = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    return code;
}

static Problem *no_answer(const Connection *connection, CURLcode code) {
    if (code == CURLE_WRITE_ERROR)
        return problem_new(0, "no_answer", "the reply from %s does not fit in memory, or in %d MiB",
                           connection->server, LARGEST_REPLY_MIB);
    Problem *problem = problem_new(0, "no_answer", "no answer from %s: %s", connection->server,
                                   *connection->error ? connection->error : curl_easy_strerror(code));
    if (code == CURLE_COULDNT_CONNECT)
        problem->hint = g_strdup("start a server with irmilld, or name one with --server or IRMILL_SERVER");
    else if (code == CURLE_OPERATION_TIMEDOUT)
        problem->hint = g_strdup("--deadline-ms sets how long to wait for a reply");
    return problem;
}

static Problem *fetch(Connection *connection, const Call *call, long *status, Blob **body) {
    g_autoptr(BlobWriter) writer = blob_writer_new((size_t)LARGEST_REPLY_MIB << 20);
    CURLcode code = perform(connection, call, writer);
    if (code != CURLE_OK)
        return no_answer(connection, code);
    curl_easy_getinfo(connection->curl, CURLINFO_RESPONSE_CODE, status);
    *body = blob_writer_finish(g_steal_pointer(&writer));
    return *body ? NULL : no_answer(connection, CURLE_WRITE_ERROR);
}

static json_t *parse_reply(const Blob *body) {
    return json_loadb(blob_bytes(body), blob_size(body), JSON_ALLOW_NUL, NULL);
}

static Problem *foreign_reply(const Connection *connection, long status) {
    return problem_new(0, "no_answer", "the reply from %s (HTTP %ld) is not an irmill server's",
                       connection->server, status);
}

Problem *connection_call(Connection *connection, const Call *call, json_t **reply) {
    long status = 0;
    g_autoptr(Blob) body = NULL;
    Problem *problem = fetch(connection, call, &status, &body);
    g_autoptr(json_t) json = problem ? NULL : parse_reply(body);
    problem = problem ? problem : problem_from_json(json, (unsigned)status);
    if (problem)
        return problem;
    /* 422 carries the result of a job that failed. */
    if (!json_is_object(json) || (status / 100 != 2 && status != 422))
        return foreign_reply(connection, status);
    *reply = g_steal_pointer(&json);
    return NULL;
}

Problem *connection_download(Connection *connection, const char *path, Blob **file) {
    long status = 0;
    Problem *problem = fetch(connection, &(Call){.path = path, .deadline_ms = DOWNLOAD_MS}, &status, file);
    if (problem || status == 200)
        return problem;
    g_autoptr(Blob) body = g_steal_pointer(file);
    g_autoptr(json_t) json = parse_reply(body);
    problem = problem_from_json(json, (unsigned)status);
    return problem ? problem : foreign_reply(connection, status);
}

Problem *connection_get(Connection *connection, const char *path, json_t **reply) {
    return connection_call(connection, &(Call){.path = path, .deadline_ms = GET_MS}, reply);
}
