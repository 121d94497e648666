#include "server/http/listener.h"

#include "server/common/error.h"
#include "server/common/file_stamp.h"
#include "support/io.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { STREAM = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK };

static bool bind_and_listen(Listener *listener, const struct sockaddr *address, socklen_t size,
                            GError **error) {
    listener->fd = socket(address->sa_family, STREAM, 0);
    return (listener->fd >= 0 &&
            setsockopt(listener->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
            bind(listener->fd, address, size) == 0 && listen(listener->fd, SOMAXCONN) == 0) ||
           fail(error, "%s", g_strerror(errno));
}

/* A daemon that was killed leaves its socket's file behind. Any other kind of file stays. */
static void remove_stale_socket(const struct sockaddr_un *address) {
    struct stat status;
    if (lstat(address->sun_path, &status) != 0 || !S_ISSOCK(status.st_mode))
        return;
    int probe = socket(AF_UNIX, STREAM, 0);
    if (probe >= 0 && connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
        errno == ECONNREFUSED)
        unlink(address->sun_path);
    io_close(&probe);
}

static bool open_unix(Listener *listener, const char *path, GError **error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!*path || g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
        return fail(error, "a socket's path must have 1 to %zu bytes", sizeof address.sun_path - 1);
    remove_stale_socket(&address);
    if (!bind_and_listen(listener, (struct sockaddr *)&address, sizeof address, error))
        return false;
    listener->path = lstat(path, &listener->file) == 0 ? g_strdup(path) : NULL;
    listener->url = g_strconcat("unix:", path, NULL);
    return true;
}

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
           IN_LOOPBACKNET;
}

static bool learn_url(Listener *listener, const char *scheme, GError **error) {
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (getsockname(listener->fd, (struct sockaddr *)&address, &size) != 0 ||
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return fail(error, "the socket has no address");
    listener->url =
        g_strdup_printf(address.ss_family == AF_INET6 ? "%s://[%s]:%s" : "%s://%s:%s", scheme, host, port);
    return true;
}

static bool open_tcp(Listener *listener, const Settings *settings, GError **error) {
    const char *address = settings->listen;
    g_autofree char *url = g_strconcat("http://", address, NULL);
    int port = -1;
    if (strpbrk(address, "/?#@") ||
        !g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &listener->host, &port, NULL) || port < 0 ||
        !*listener->host)
        return fail(error, "the address must be HOST:PORT, [IPV6]:PORT or unix:PATH");
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *found = NULL, wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(listener->host, service, &wanted, &found);
    if (status != 0)
        return fail(error, "%s", gai_strerror(status));
    bool listening =
        settings->allow_remote || is_loopback(found->ai_addr)
            ? bind_and_listen(listener, found->ai_addr, found->ai_addrlen, error)
            : fail(error, "it is beyond loopback, which takes --allow-remote, and --tokens or --public");
    freeaddrinfo(found);
    return listening && learn_url(listener, settings->tls_cert ? "https" : "http", error);
}

Listener *listener_open(const Settings *settings, GError **error) {
    const char *address = settings->listen;
    g_autoptr(Listener) listener = g_new0(Listener, 1);
    listener->fd = -1;
    if (g_str_has_prefix(address, "unix:") ? open_unix(listener, address + strlen("unix:"), error)
                                           : open_tcp(listener, settings, error))
        return g_steal_pointer(&listener);
    g_prefix_error(error, "cannot listen on %s: ", address);
    return NULL;
}

bool listener_has_lost_its_file(const Listener *listener) {
    struct stat now;
    return listener->path && (lstat(listener->path, &now) != 0 || !file_stamps_equal(&now, &listener->file));
}

void listener_close(Listener *listener) {
    if (!listener)
        return;
    /* A successor may have taken the path while this daemon stopped. */
    if (listener->path && !listener_has_lost_its_file(listener))
        unlink(listener->path);
    io_close(&listener->fd);
    g_free(listener->url);
    g_free(listener->host);
    g_free(listener->path);
    g_free(listener);
}
