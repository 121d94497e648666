/* A result's key: the digest of everything that can change the result. */
#pragma once

#include "server/jobs/worker.h"

/* What goes into the key. Equal requests give equal JSON, member for member. */
json_t *key_ingredients(const Digest *module, const Request *request, const FileSet *libraries,
                        const Worker *worker);

/* SHA-256 of the compact text of the above. */
Digest key_of(const Digest *module, const Request *request, const FileSet *libraries, const Worker *worker);
