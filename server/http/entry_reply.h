/* Replies with a result. `cached` says whether it was stored before the request came. */
#pragma once

#include "server/http/exchange.h"

/* As JSON, or as the bare output if there is one and the client asks for that. It may defer, and then it
 * replaces the exchange's state. */
void reply_with_entry(Exchange *exchange, Entry *entry, bool cached);

/* The bare output. A result without one is given as JSON. */
void reply_with_output(Exchange *exchange, Entry *entry, bool cached);

/* Its JSON, after the members of `first`, which has some. `with_output` is about the output's bytes alone. */
Rope *entry_as_line(const Exchange *exchange, Entry *entry, bool cached, bool with_output,
                    const json_t *first);
