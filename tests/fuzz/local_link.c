/* What a server on this machine replies. Its bytes arrive at once, and then in small pieces. */
#include "client/wire.h"
#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <sys/socket.h>

enum { LARGEST_BODY = 4096, DEADLINE_MS = 60 * 1000 };

static struct {
    const char *bytes;
    size_t size, piece;
    size_t sent;    /* on the present connection */
    bool was_asked; /* each connection says nothing before a request, and then all of `bytes` */
} server;

/* These three stand in for the server, so nothing is ever connected. */
int connect(G_GNUC_UNUSED int fd, G_GNUC_UNUSED __CONST_SOCKADDR_ARG address, G_GNUC_UNUSED socklen_t size) {
    server.sent = 0;
    server.was_asked = false;
    return 0;
}

ssize_t send(G_GNUC_UNUSED int fd, G_GNUC_UNUSED const void *bytes, size_t size, G_GNUC_UNUSED int flags) {
    server.was_asked = true;
    return (ssize_t)size;
}

ssize_t recv(G_GNUC_UNUSED int fd, void *bytes, size_t room, int flags) {
    g_assert_true(server.was_asked && room > 0);
    size_t count = MIN(MIN(room, server.piece), server.size - server.sent);
    if (!count && flags & MSG_DONTWAIT) {
        errno = EAGAIN;
        return -1;
    }
    memcpy(bytes, server.bytes + server.sent, count);
    server.sent += flags & MSG_PEEK ? 0 : count;
    return (ssize_t)count;
}

static void check_answer(const Answer *answer, const Blob *body) {
    const char *blank_line = memmem(server.bytes, server.size, "\r\n\r\n", 4);
    g_assert_nonnull(blank_line);
    const char *start = blank_line + 4;
    size_t rest = server.size - (size_t)(start - server.bytes);
    g_assert_cmpmem(blob_bytes(body), blob_size(body), start, MIN(rest, blob_size(body)));

    g_autofree char *head = g_ascii_strdown(server.bytes, start - server.bytes);
    g_autofree char *status = g_strdup_printf("http/1.? %03u*", answer->status);
    g_assert_true(g_pattern_match_simple(status, head));
    g_assert_cmpuint(strlen(head), ==, (size_t)(start - server.bytes));
    static const char name[] = "\ncontent-length:";
    const char *field = strstr(head, name);
    if (answer->status == 204 || !field)
        g_assert_cmpuint(blob_size(body), ==, answer->status == 204 ? 0 : rest);
    for (char *end; field && answer->status != 204; field = strstr(end, name)) {
        g_assert_cmpuint(blob_size(body), ==, g_ascii_strtoull(field + strlen(name), &end, 10));
        g_assert_true(g_ascii_isdigit(end[-1]) && g_ascii_isspace(*end));
    }
}

/* All that the caller learns, as text. */
static char *exchange(LocalLink *link) {
    g_autoptr(BlobWriter) reply = blob_writer_new(LARGEST_BODY);
    Answer answer = {0};
    Wire wire = {.method = "GET",
                 .path = "/v1/info",
                 .headers = (const char *[]){"Accept: application/json", NULL},
                 .deadline_ms = DEADLINE_MS,
                 .answer = &answer,
                 .reply = reply};
    Delivery delivery = local_link_exchange(link, &wire);
    if (delivery != DELIVERY_ANSWERED) {
        g_assert_true(*wire.reason);
        return g_strdup_printf("failure %d", delivery);
    }
    g_autoptr(Blob) body = blob_writer_finish(g_steal_pointer(&reply));
    check_answer(&answer, body);
    return g_strdup_printf("%u %zu %" G_GINT64_FORMAT " %d %s %s", answer.status, blob_size(body),
                           answer.retry_after_s, answer.cached, answer.sha256.hex, answer.llvm_version);
}

/* Bytes that follow a reply never pass for the reply to the next request. */
static char *ask_twice(size_t piece) {
    server.piece = piece;
    g_autoptr(GUri) uri = g_uri_parse("http://localhost", G_URI_FLAGS_NONE, NULL);
    LocalLink *link = local_link_new("unused", uri);
    char *first = exchange(link);
    g_autofree char *second = exchange(link);
    g_assert_cmpstr(first, ==, second);
    local_link_free(link);
    return first;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    server.bytes = (const char *)data;
    server.size = size;
    g_autofree char *whole = ask_twice(size), *in_pieces = ask_twice(7);
    g_assert_cmpstr(whole, ==, in_pieces);
    return 0;
}
