/* Keeps web pages of other origins from driving the daemon through a user's browser. */
#pragma once

#include "server/http/exchange.h"
#include "server/http/listener.h"

/* NULL, or why the request's Host or Origin is refused. Adds the CORS headers for an allowed origin. */
Problem *origin_check(Exchange *exchange, const Listener *listener);

/* Answers OPTIONS, which is also a browser's preflight, for a path with those methods. */
void origin_answer_options(Exchange *exchange, const char *methods);
