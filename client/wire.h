/* One HTTP exchange as it goes over a connection, and the two ways to make it. Only transport.c uses them. */
#pragma once

#include "client/answer.h"

enum { CONNECT_MS = 10 * 1000 };

typedef struct {
    const char *method, *path;
    const char *const *headers; /* each "Name: value" */
    const Blob *body;           /* may be NULL */
    int64_t deadline_ms;

    Answer *answer; /* gets the status, and what answer_note_header finds */
    BlobWriter *reply;
    LineHandler *on_line; /* may be NULL */
    void *line_data;
    GString *partial_line;
    uint64_t received; /* bytes of the body */
    bool is_too_large; /* `reply` refused some bytes */
    bool is_untrusted; /* the server's certificate was refused */
    char reason[256];  /* why there is no answer */
} Wire;

/* A server on this machine, without TLS, a proxy or a password. Loading libcurl takes three times as long as
 * all the rest of a hit, so this is done without it. */
typedef struct LocalLink LocalLink;

/* `socket` is a unix socket's path; if it is NULL, `uri` says where to connect. */
LocalLink *local_link_new(const char *socket, GUri *uri);
void local_link_free(LocalLink *link);
Delivery local_link_exchange(LocalLink *link, Wire *wire);

/* Any other server. libcurl is loaded for the first exchange. */
typedef struct CurlLink CurlLink;

/* Both texts outlive the link. `ca_file` may be NULL. */
CurlLink *curl_link_new(const char *base_url, const char *ca_file, bool skips_proxy);
void curl_link_free(CurlLink *link);
Delivery curl_link_exchange(CurlLink *link, Wire *wire);

/* Reads one line of a reply's head into `answer`. */
void answer_note_header(Answer *answer, const char *line, size_t size);

/* Takes the next bytes of a reply's body. False if they do not fit. */
bool wire_receive(Wire *wire, const char *bytes, size_t size);
