/* Speaks HTTP/1.0 with keep-alive, so that a reply is never chunked or preceded by an interim one. */
#include "client/wire.h"
#include "support/io.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { LARGEST_HEAD = 64 * 1024, HTTP_PORT = 80 };
#define UNTIL_CLOSED UINT64_MAX /* as a body's length */

struct LocalLink {
    char *socket;
    GUri *uri;
    int fd;
    int64_t ends_at;
    bool has_heard; /* any byte of the present reply */
};

LocalLink *local_link_new(const char *socket, GUri *uri) {
    LocalLink *link = g_new(LocalLink, 1);
    *link = (LocalLink){.socket = g_strdup(socket), .uri = g_uri_ref(uri), .fd = -1};
    return link;
}

void local_link_free(LocalLink *link) {
    io_close(&link->fd);
    g_free(link->socket);
    g_uri_unref(link->uri);
    g_free(link);
}

/* Has the next call of that direction fail with EAGAIN at `ends_at`. */
static bool limit_wait(int fd, int direction, int64_t ends_at) {
    int64_t left = ends_at - g_get_monotonic_time();
    struct timeval wait = {left / G_USEC_PER_SEC, left % G_USEC_PER_SEC};
    errno = EAGAIN;
    return left > 0 && setsockopt(fd, SOL_SOCKET, direction, &wait, sizeof wait) == 0;
}

static bool connect_to(LocalLink *link, const struct sockaddr *address, socklen_t size) {
    int64_t latest = g_get_monotonic_time() + CONNECT_MS * G_TIME_SPAN_MILLISECOND;
    link->fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (link->fd < 0 || !limit_wait(link->fd, SO_SNDTIMEO, MIN(latest, link->ends_at)) ||
        TEMP_FAILURE_RETRY(connect(link->fd, address, size)) != 0)
        io_close(&link->fd);
    return link->fd >= 0;
}

static bool connect_unix(LocalLink *link) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    errno = ENAMETOOLONG;
    return g_strlcpy(address.sun_path, link->socket, sizeof address.sun_path) < sizeof address.sun_path &&
           connect_to(link, (struct sockaddr *)&address, sizeof address);
}

/* Without a host, getaddrinfo gives both loopback addresses, whatever /etc/hosts says of localhost. */
static bool connect_tcp(LocalLink *link) {
    const char *host = g_uri_get_host(link->uri);
    int port = g_uri_get_port(link->uri);
    g_autofree char *service = g_strdup_printf("%d", port < 0 ? HTTP_PORT : port);
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    errno = EADDRNOTAVAIL;
    if (getaddrinfo(g_hostname_is_ip_address(host) ? host : NULL, service, &wanted, &found) != 0)
        return false;
    const struct addrinfo *next = found;
    while (next && !connect_to(link, next->ai_addr, next->ai_addrlen))
        next = next->ai_next;
    freeaddrinfo(found);
    return next && setsockopt(link->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0;
}

static bool send_all(const LocalLink *link, const char *bytes, size_t size, int flags) {
    while (size) {
        if (!limit_wait(link->fd, SO_SNDTIMEO, link->ends_at))
            return false;
        ssize_t sent = send(link->fd, bytes, size, flags | MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        bytes += MAX(sent, 0);
        size -= (size_t)MAX(sent, 0);
    }
    return true;
}

static void send_request(const LocalLink *link, const Wire *wire) {
    g_autofree char *authority = g_uri_join(G_URI_FLAGS_ENCODED, NULL, NULL, g_uri_get_host(link->uri),
                                            g_uri_get_port(link->uri), "", NULL, NULL);
    g_autofree char *prefix = g_strdup(g_uri_get_path(link->uri));
    if (g_str_has_suffix(prefix, "/"))
        prefix[strlen(prefix) - 1] = '\0';
    g_autofree char *headers = g_strjoinv("\r\n", (char **)wire->headers);
    g_autofree char *path = g_uri_escape_string(wire->path, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH "%?", false);
    size_t size = wire->body ? blob_size(wire->body) : 0;
    g_autofree char *head = g_strdup_printf(
        "%s %s%s HTTP/1.0\r\nHost: %s\r\nConnection: keep-alive\r\nContent-Length: %zu\r\n%s\r\n\r\n",
        wire->method, prefix, path, authority + strlen("//"), size, headers);
    /* A failure shows in the reading, which may yet find a refusal that came early. */
    if (send_all(link, head, strlen(head), size ? MSG_MORE : 0) && size)
        send_all(link, blob_bytes(wire->body), size, 0);
}

/* At the stream's end it returns 0, and sets errno for a caller that needed more. */
static ssize_t receive_some(LocalLink *link, char *bytes, size_t room) {
    ssize_t count = -1;
    while (limit_wait(link->fd, SO_RCVTIMEO, link->ends_at) && (count = recv(link->fd, bytes, room, 0)) < 0 &&
           errno == EINTR)
        continue;
    link->has_heard |= count > 0;
    if (count == 0)
        errno = ECONNRESET;
    return count;
}

static bool parse_status(const char *head, size_t size, unsigned *status) {
    static const char form[] = "HTTP/1.# ###";
    size_t at = 0;
    while (at < size && form[at] && (form[at] == '#' ? g_ascii_isdigit(head[at]) : head[at] == form[at]))
        at++;
    if (form[at] || (at < size && !g_ascii_isspace(head[at])))
        return false;
    *status = (unsigned)g_ascii_strtoull(head + strlen("HTTP/1.# "), NULL, 10);
    return true;
}

/* `length` is UNTIL_CLOSED, or what an earlier line gave, which this one may only repeat. */
static bool parse_length(char *text, uint64_t *length) {
    guint64 given = 0;
    if (!g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, G_MAXINT64, &given, NULL) ||
        (*length != UNTIL_CLOSED && *length != given))
        return false;
    *length = given;
    return true;
}

static bool parse_head(char *head, size_t size, Answer *answer, uint64_t *length) {
    static const char length_name[] = "Content-Length:";
    *length = UNTIL_CLOSED;
    if (strlen(head) != size || !parse_status(head, size, &answer->status))
        return false;
    for (char *line; (line = strsep(&head, "\n"));) {
        answer_note_header(answer, line, strlen(line));
        if (g_ascii_strncasecmp(line, length_name, strlen(length_name)) == 0 &&
            !parse_length(line + strlen(length_name), length))
            return false;
    }
    if (answer->status == 204)
        *length = 0;
    return true;
}

static bool receive_reply(LocalLink *link, Wire *wire) {
    static const char blank_line[] = "\r\n\r\n";
    char bytes[LARGEST_HEAD], *head_end = NULL;
    size_t held = 0;
    while (!held || !(head_end = memmem(bytes, held, blank_line, strlen(blank_line)))) {
        errno = EPROTO;
        ssize_t count = held < sizeof bytes ? receive_some(link, bytes + held, sizeof bytes - held) : -1;
        if (count <= 0)
            return false;
        held += (size_t)count;
    }
    *head_end = '\0';
    const char *body = head_end + strlen(blank_line);
    size_t early = (size_t)(bytes + held - body);
    uint64_t length;
    if (!parse_head(bytes, (size_t)(head_end - bytes), wire->answer, &length)) {
        errno = EPROTO;
        return false;
    }
    if (!wire_receive(wire, body, MIN(early, length)))
        return false;
    if (early > length) /* the start of something that was not asked for */
        io_close(&link->fd);
    for (uint64_t missing; (missing = length - wire->received);) {
        ssize_t count = receive_some(link, bytes, MIN(missing, sizeof bytes));
        if (count <= 0)
            return count == 0 && length == UNTIL_CLOSED;
        if (!wire_receive(wire, bytes, (size_t)count))
            return false;
    }
    return true;
}

static Delivery give_up(LocalLink *link, Wire *wire, Delivery delivery) {
    int cause = errno;
    io_close(&link->fd);
    bool is_late = cause == EAGAIN || cause == EINPROGRESS;
    g_strlcpy(wire->reason,
              cause == EPROTO ? "the reply is not HTTP" : g_strerror(is_late ? ETIMEDOUT : cause),
              sizeof wire->reason);
    if (wire->is_too_large || cause == EPROTO || cause == ENAMETOOLONG)
        return DELIVERY_FAILED;
    return is_late ? DELIVERY_LATE : delivery;
}

static Delivery try_exchange(LocalLink *link, Wire *wire) {
    link->has_heard = false;
    if (link->fd < 0 && !(link->socket ? connect_unix : connect_tcp)(link))
        return give_up(link, wire, DELIVERY_UNREACHABLE);
    send_request(link, wire);
    return receive_reply(link, wire) ? DELIVERY_ANSWERED : give_up(link, wire, DELIVERY_BROKEN);
}

/* Whatever has come since the last reply would pass for the next one. */
static bool is_quiet(int fd) {
    return recv(fd, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
}

Delivery local_link_exchange(LocalLink *link, Wire *wire) {
    link->ends_at = g_get_monotonic_time() + wire->deadline_ms * G_TIME_SPAN_MILLISECOND;
    if (link->fd >= 0 && !is_quiet(link->fd))
        io_close(&link->fd);
    bool was_kept = link->fd >= 0;
    Delivery delivery = try_exchange(link, wire);
    /* The server may have closed a kept connection at any time since its last reply. */
    return was_kept && delivery == DELIVERY_BROKEN && !link->has_heard ? try_exchange(link, wire) : delivery;
}
