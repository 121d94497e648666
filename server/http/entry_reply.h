/* Replies with a result. `cached` says whether it was stored before the request came. */
#pragma once

#include "server/http/exchange.h"

/* As JSON, or as the bare output if there is one and the client asks for that. It may defer, and then it
 * replaces the exchange's state. */
void reply_with_entry(Exchange *exchange, Entry *entry, bool cached);

/* The bare output. A result without one is given as JSON. */
void reply_with_output(Exchange *exchange, Entry *entry, bool cached);
