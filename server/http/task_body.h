/* Reads a compile request, in its JSON or its raw form. */
#pragma once

#include "server/http/exchange.h"

bool task_body_is_json(const Exchange *exchange);

/* Fills in `task`, which starts as all zero and which the caller clears even after a refusal. Its module is
 * NULL if the request gave only a digest. */
Problem *task_body_read(const Exchange *exchange, Task *task);
