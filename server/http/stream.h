/* A reply whose parts are sent as they are made. */
#pragma once

#include "server/http/exchange.h"

/* Replies with 200 to a deferred exchange, which then lives until stream_end.
 *
 * `feed` runs on a thread that may block, one call at a time: at first, after stream_wake, whenever the
 * client has read all that there is, and when it leaves. The request's headers are gone by then. */
void stream_begin(Exchange *exchange, const char *type, Handler *feed);

/* From any thread, but not after stream_end. */
void stream_wake(Exchange *exchange);

/* The rest is for `feed`. */

/* Takes `part`. NULL, or the refusal if the budget for replies has no room for it. */
Problem *stream_send(Exchange *exchange, Rope *part);
void stream_end(Exchange *exchange);

/* So much is unread that no more should be made for now. */
bool stream_is_full(Exchange *exchange);

/* The client has gone, so `feed` should give up its work and end. */
bool stream_is_abandoned(Exchange *exchange);
