/* Single HTTP exchanges with one server, over a connection that is kept. */
#pragma once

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
} Call;

typedef struct {
    unsigned status;
    int64_t retry_after_s; /* 0 if the reply names none */
    Blob *body;

    /* The rest of a result whose body is its bare output. For any other, `sha256` is empty. */
    Digest sha256;
    bool cached;
    char llvm_version[64];
} Answer;

typedef enum {
    DELIVERY_ANSWERED,
    DELIVERY_UNREACHABLE, /* nothing listens there */
    DELIVERY_BROKEN,      /* the connection ended early, so another try may work */
    DELIVERY_LATE,
    DELIVERY_FAILED,
} Delivery;

/* `server` is a URL, HOST:PORT or unix:PATH. `credentials` outlives the transport. Nothing is sent yet. */
Problem *transport_open(const char *server, const Credentials *credentials,
                        Transport **transport) G_GNUC_WARN_UNUSED_RESULT;
void transport_free(Transport *transport);

/* The server's address for messages, without any password. */
const char *transport_server(const Transport *transport);

/* Fills in either `answer`, whose body the caller then owns, or *problem, with the code "no_answer". */
Delivery transport_send(Transport *transport, const Call *call, Answer *answer, Problem **problem);
