#include "client/connection.h"

#include "client/fallback.h"
#include "client/outage.h"
#include "client/private_daemon.h"

enum {
    GET_MS = 30 * 1000,
    DOWNLOAD_MS = 30 * 60 * 1000,
    BUILD_DEADLINE_MS = 120 * 1000,
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 5000,
    DEFAULT_RETRIES = 4,       /* of a server that is gone: about a second and a half */
    BUSY_PATIENCE_MS = 60000,  /* for one that says it is busy */
    BUILD_PATIENCE_MS = 10000, /* the same, with a local tool at hand */
};

struct Connection {
    Credentials credentials;
    Transport *transport;
    char *named;         /* the server that the user chose; NULL if none */
    int64_t deadline_ms; /* 0 leaves it to each call */
    int64_t retries;
    bool can_fall_back;
};

/* A run of the client has one server, whatever its threads. */
static const char *answering_server;

static Problem *read_number(const char *variable, int64_t most, int64_t *number) {
    const char *text = g_getenv(variable);
    if (!text || !*text || g_ascii_string_to_signed(text, 10, 0, most, number, NULL))
        return NULL;
    return problem_new(0, "usage", "%s is '%s', but must be from 0 to %" G_GINT64_FORMAT, variable, text,
                       most);
}

/* `known` is NULL unless the credentials have been read, which a pipe allows only once. */
static Problem *open_with(const char *server, int64_t deadline_ms, const Credentials *known,
                          Connection **opened) {
    server = server ? server : g_getenv("IRMILL_SERVER");
    g_autoptr(Connection) connection = g_new(Connection, 1);
    *connection = (Connection){.named = server && *server ? g_strdup(server) : NULL,
                               .deadline_ms = deadline_ms,
                               .retries = DEFAULT_RETRIES};
    Problem *problem = read_number("IRMILL_RETRIES", 100, &connection->retries);
    if (!problem && !deadline_ms)
        problem = read_number("IRMILL_DEADLINE_MS", G_MAXINT, &connection->deadline_ms);
    if (known)
        connection->credentials = credentials_copy(known);
    else if (!problem)
        problem = credentials_read(&connection->credentials);
    if (!problem)
        problem = transport_open(connection->named ? server : CONNECTION_DEFAULT_SERVER,
                                 &connection->credentials, &connection->transport);
    *opened = problem ? NULL : g_steal_pointer(&connection);
    return problem;
}

Problem *connection_open(const char *server, int64_t deadline_ms, Connection **connection) {
    return open_with(server, deadline_ms, NULL, connection);
}

void connection_prepare_for_build(Connection *connection) {
    connection->can_fall_back = fallback_is_allowed();
    if (connection->can_fall_back && !connection->deadline_ms)
        connection->deadline_ms = BUILD_DEADLINE_MS;
}

Problem *connection_open_for_build(Connection **connection) {
    Problem *problem = connection_open(NULL, 0, connection);
    if (!problem)
        connection_prepare_for_build(*connection);
    return problem;
}

Problem *connection_open_another(const Connection *first, Connection **connection) {
    Problem *problem = open_with(first->named, first->deadline_ms, &first->credentials, connection);
    if (!problem)
        (*connection)->can_fall_back = first->can_fall_back;
    return problem;
}

void connection_free(Connection *connection) {
    if (!connection)
        return;
    transport_free(connection->transport);
    credentials_clear(&connection->credentials);
    g_free(connection->named);
    g_free(connection);
}

bool problem_is_no_answer(const Problem *problem) {
    return problem->http_status >= 500 || problem->http_status == 429 ||
           strcmp(problem->code, "no_answer") == 0;
}

/* 502 and 504 are a proxy's way to say that a node has gone. */
static bool asks_for_retry(const Answer *answer) {
    return answer->status == 429 || (answer->status >= 502 && answer->status <= 504);
}

/* Grows with each try. The jitter keeps a build's clients from coming back all at once. */
static int64_t pause_ms(int64_t tries, int64_t retry_after_s) {
    double grown = MIN(FIRST_PAUSE_MS << MIN(tries, 10), LONGEST_PAUSE_MS) * g_random_double_range(0.5, 1.25);
    return (int64_t)grown + MIN(retry_after_s, G_MAXINT) * 1000;
}

static Problem *turn_to_private_daemon(Connection *connection) {
    g_autofree char *address = NULL;
    Problem *problem = private_daemon_ensure(&address);
    if (problem)
        return problem;
    g_clear_pointer(&connection->transport, transport_free);
    static const Credentials none;
    return transport_open(address, &none, &connection->transport);
}

/* The private daemon may have exited since the last call, so it is looked after on every failure to connect.
 */
static Delivery send_once(Connection *connection, const Call *call, Answer *answer, Problem **problem) {
    Delivery delivery = transport_send(connection->transport, call, answer, problem);
    if (delivery != DELIVERY_UNREACHABLE || connection->named || !private_daemon_is_allowed())
        return delivery;
    problem_free(*problem);
    *problem = turn_to_private_daemon(connection);
    return *problem ? DELIVERY_FAILED : transport_send(connection->transport, call, answer, problem);
}

/* The deadline holds for all tries together. */
static Problem *send_with_retries(Connection *connection, Call call, Answer *answer) {
    gint64 began = g_get_monotonic_time();
    int64_t deadline_ms = connection->deadline_ms ? connection->deadline_ms : call.deadline_ms;
    int64_t patience_ms = connection->can_fall_back ? BUILD_PATIENCE_MS : BUSY_PATIENCE_MS;
    call.deadline_ms = deadline_ms;
    for (int64_t tries = 0;; tries++) {
        Problem *problem = NULL;
        *answer = (Answer){0};
        Delivery delivery = send_once(connection, &call, answer, &problem);
        if (delivery == DELIVERY_LATE || delivery == DELIVERY_FAILED || (!problem && !asks_for_retry(answer)))
            return problem;
        answer->retry_after_s = MAX(answer->retry_after_s, 0); /* a date that has passed is negative */
        int64_t pause = pause_ms(tries, answer->retry_after_s);
        int64_t spent_ms = (g_get_monotonic_time() - began) / G_TIME_SPAN_MILLISECOND + pause;
        bool has_patience = answer->retry_after_s ? connection->retries && spent_ms <= patience_ms
                                                  : tries < connection->retries;
        if (!has_patience || spent_ms >= deadline_ms)
            return problem;
        problem_free(problem);
        blob_unref(answer->body);
        g_usleep((gulong)pause * G_TIME_SPAN_MILLISECOND);
        call.deadline_ms = deadline_ms - spent_ms;
    }
}

static Problem *fetch(Connection *connection, const Call *call, Answer *answer) {
    const char *server = connection->named ? connection->named : CONNECTION_DEFAULT_SERVER;
    if (connection->can_fall_back && outage_is_recent(server))
        return problem_new(0, "no_answer", "%s gave no answer less than a minute ago",
                           transport_server(connection->transport));
    Problem *problem = send_with_retries(connection, *call, answer);
    /* A busy server names a time to come back; a proxy that has no node left does not. */
    if (connection->can_fall_back && (problem || (asks_for_retry(answer) && !answer->retry_after_s)))
        outage_note(server);
    if (!problem)
        g_atomic_pointer_set(&answering_server, g_intern_string(transport_server(connection->transport)));
    return problem;
}

char *connection_page_of_crash(const char *id) {
    const char *server = g_atomic_pointer_get(&answering_server);
    if (!server || g_str_has_prefix(server, "unix:"))
        return NULL;
    g_autofree char *escaped = g_uri_escape_string(id, NULL, false);
    return g_strconcat(server, g_str_has_suffix(server, "/") ? "" : "/", "?crash=", escaped, NULL);
}

static json_t *parse_reply(const Blob *body) {
    return json_loadb(blob_bytes(body), blob_size(body), JSON_ALLOW_NUL, NULL);
}

static Problem *foreign_reply(const Connection *connection, unsigned status) {
    return problem_new(0, "no_answer", "the reply from %s (HTTP %u) is not an irmill server's",
                       transport_server(connection->transport), status);
}

static json_t *describe_bare_output(const Answer *answer) {
    return json_pack("{ss sb so s{ss}}", "status", "ok", "cached", answer->cached, "llvm_version",
                     json_text(answer->llvm_version), "output", "sha256", answer->sha256.hex);
}

Problem *connection_call(Connection *connection, const Call *call, json_t **reply) {
    Answer answer = {0};
    Problem *problem = fetch(connection, call, &answer);
    unsigned status = answer.status;
    if (reply && call->bare && status == 200 && *answer.sha256.hex) {
        *call->bare = answer.body;
        *reply = describe_bare_output(&answer);
        return NULL;
    }
    g_autoptr(Blob) body = answer.body;
    g_autoptr(json_t) json = problem ? NULL : parse_reply(body);
    problem = problem ? problem : problem_from_json(json, status);
    if (problem)
        return problem;
    if (call->on_line && !answer.is_lines)
        return foreign_reply(connection, status);
    if (!reply)
        return status / 100 == 2 ? NULL : foreign_reply(connection, status);
    /* 422 carries the result of a job that failed. */
    if (!json_is_object(json) || (status / 100 != 2 && status != 422))
        return foreign_reply(connection, status);
    *reply = g_steal_pointer(&json);
    return NULL;
}

Problem *connection_download(Connection *connection, const char *path, Blob **file) {
    Answer answer = {0};
    Problem *problem = fetch(connection, &(Call){.path = path, .deadline_ms = DOWNLOAD_MS}, &answer);
    unsigned status = answer.status;
    *file = answer.body;
    if (problem || status == 200)
        return problem;
    g_autoptr(Blob) body = g_steal_pointer(file);
    g_autoptr(json_t) json = parse_reply(body);
    problem = problem_from_json(json, status);
    return problem ? problem : foreign_reply(connection, status);
}

Problem *connection_get(Connection *connection, const char *path, json_t **reply) {
    return connection_call(connection, &(Call){.path = path, .deadline_ms = GET_MS}, reply);
}
