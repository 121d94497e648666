/* HTTP to one server, over a connection that is kept from call to call. Only this module knows libcurl. */
#pragma once

#include "schema/problem.h"

#define CONNECTION_DEFAULT_SERVER "http://127.0.0.1:7417"

typedef struct Connection Connection;

typedef struct {
    const char *method; /* NULL for GET or POST */
    const char *path;   /* with its query */
    const Blob *body;   /* a POST's; NULL for a GET */
    const char *content_type;
    const Digest *route; /* lets a proxy choose the node; may be NULL */
    int64_t deadline_ms;
} Call;

/* `server` is a URL, HOST:PORT or unix:PATH; NULL stands for IRMILL_SERVER or the default. A `deadline_ms`
 * other than 0 replaces that of each call. Nothing is sent yet. */
Problem *connection_open(const char *server, int64_t deadline_ms,
                         Connection **connection) G_GNUC_WARN_UNUSED_RESULT;
void connection_free(Connection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Connection, connection_free)

/* Gives the reply's JSON object; or returns the server's refusal, or a problem with the code "no_answer". */
Problem *connection_call(Connection *connection, const Call *call, json_t **reply) G_GNUC_WARN_UNUSED_RESULT;

/* The same for a GET that the server answers at once. */
Problem *connection_get(Connection *connection, const char *path, json_t **reply) G_GNUC_WARN_UNUSED_RESULT;

/* A GET of a file, which the server may have to run jobs for. */
Problem *connection_download(Connection *connection, const char *path, Blob **file) G_GNUC_WARN_UNUSED_RESULT;
