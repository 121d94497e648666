/* A result's key: the digest of everything that can change the result. */
#pragma once

#include "server/compile/task.h"

/* What goes into the key of a settled task. Equal requests give equal JSON, member for member. */
json_t *key_ingredients(const Task *task, const Digest *module);

/* The digest of the above. */
Digest key_of(const Task *task, const Digest *module);
