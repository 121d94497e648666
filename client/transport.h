/* Single HTTP exchanges with one server, over a connection that is kept. */
#pragma once

#include "client/answer.h"
#include "client/credentials.h"

typedef struct Transport Transport;

typedef struct {
    const char *path;   /* with its query */
    const char *method; /* NULL for POST with a body, and else GET */
    const Blob *body;
    const char *content_type;
    const Digest *route; /* lets a proxy choose the node; may be NULL */
    int64_t deadline_ms;
    Blob *
        *bare; /* if set, gets the output of a result that comes without JSON, having nothing else to tell */
    LineHandler *on_line; /* for a batch; after a broken connection it may see a line again */
    void *line_data;
} Call;

/* `server` is a URL, HOST:PORT or unix:PATH. `credentials` outlives the transport. Nothing is sent yet. */
Problem *transport_open(const char *server, const Credentials *credentials,
                        Transport **transport) G_GNUC_WARN_UNUSED_RESULT;
void transport_free(Transport *transport);

/* The server's address for messages, without any password. */
const char *transport_server(const Transport *transport);

/* Fills in either `answer`, whose body the caller then owns, or *problem, with the code "no_answer". */
Delivery transport_send(Transport *transport, const Call *call, Answer *answer, Problem **problem);
