/* Reads a compile request, in its JSON or its raw form. */
#pragma once

#include "server/compile/task.h"
#include "server/http/exchange.h"

bool task_body_is_json(const Exchange *exchange);

/* Fills in `task`, which starts as all zero and which the caller clears even after a refusal. Its module is
 * NULL if the request gave only a digest. Its worker is NULL if that must be started first, which only a
 * deferred exchange waits for. `action` is for a request that names none. */
Problem *task_body_read(const Exchange *exchange, Action action, Task *task, Digest *input);

/* The same in two steps, for a route with fields of its own. They are the members of `own`, which take the
 * request's values: strings, if they are from the query. task_body_parse lets the module be missing. */
Problem *task_body_parse(const Exchange *exchange, Task *task, json_t *own);
Problem *task_body_parse_with_input(const Exchange *exchange, Task *task, json_t *own, Digest *input);
Problem *task_body_complete(const Exchange *exchange, Task *task, const Digest *input);
