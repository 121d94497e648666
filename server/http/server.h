/* The HTTP server: a few threads that serve all connections, and helpers for the steps that block. */
#pragma once

#include "server/http/listener.h"
#include "server/http/service.h"

typedef struct HttpServer HttpServer;

/* Takes the listener's socket. The service and the listener must outlive the server. */
HttpServer *http_server_start(const Service *service, Listener *listener, GError **error);

/* From now on every new request gets 503, which also tells a proxy's health check. */
void http_server_refuse_requests(HttpServer *server);

/* Waits for the reply of every deferred exchange, and briefly for clients to read theirs. */
void http_server_stop(HttpServer *server);

/* For how long there has been no request. */
int64_t http_server_idle_ms(const HttpServer *server);
