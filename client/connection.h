/* Calls to the server that a build can rely on: each has a deadline and is tried again with back-off. With no
 * server named and none running, they go to the user's private daemon. One thread uses a connection at a
 * time. */
#pragma once

#include "client/transport.h"

#define CONNECTION_DEFAULT_SERVER "http://127.0.0.1:7417"

typedef struct Connection Connection;

/* `server` is a URL, HOST:PORT or unix:PATH; NULL stands for IRMILL_SERVER or the default. A `deadline_ms`
 * other than 0 replaces that of each call. Nothing is sent yet. */
Problem *connection_open(const char *server, int64_t deadline_ms,
                         Connection **connection) G_GNUC_WARN_UNUSED_RESULT;

/* For a command that can fall back to a local tool: it gives up sooner, and remembers a server that is down.
 */
void connection_prepare_for_build(Connection *connection);
Problem *connection_open_for_build(Connection **connection) G_GNUC_WARN_UNUSED_RESULT;

/* To the same server, for another thread. */
Problem *connection_open_another(const Connection *first, Connection **connection) G_GNUC_WARN_UNUSED_RESULT;

void connection_free(Connection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Connection, connection_free)

/* Gives the reply's JSON object; or returns the server's refusal, or a problem with the code "no_answer".
 * `reply` is NULL where any success will do. */
Problem *connection_call(Connection *connection, const Call *call, json_t **reply) G_GNUC_WARN_UNUSED_RESULT;

/* The same for a GET that the server answers at once. */
Problem *connection_get(Connection *connection, const char *path, json_t **reply) G_GNUC_WARN_UNUSED_RESULT;

/* A GET of a file, which the server may have to run jobs for. */
Problem *connection_download(Connection *connection, const char *path, Blob **file) G_GNUC_WARN_UNUSED_RESULT;

/* Where a browser shows that record of the server that has answered, for g_free. NULL for a unix socket. */
char *connection_page_of_crash(const char *id);

/* The server is unreachable, late or too busy, rather than the request wrong. */
bool problem_is_no_answer(const Problem *problem);
