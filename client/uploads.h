/* How a module and a request's files get to the server. */
#pragma once

#include "client/connection.h"
#include "schema/request.h"

/* Allowed on top of a job's own limit, for the queue and the transfers. */
enum { GRACE_MS = 10 * 60 * 1000 };

/* Files can be evicted, and a cluster can choose another node, between an upload and the request. */
enum { MOST_UPLOAD_ROUNDS = 4 };

/* Whether to ask for the result by the module's digest, before sending the module. */
bool uploads_can_wait(const Request *request, const Blob *module);

/* Adds the module, which may be NULL, to `fields`, and gives them as text. */
Blob *uploads_json_body(json_t *fields, const Blob *module);

/* Takes a "missing_files" refusal, and gives it back if it asks for a file whose bytes are not here. `round`
 * counts the earlier uploads for the same request. */
Problem *uploads_send_missing(Connection *connection, const Digest *route, const FileSet *files,
                              Problem *refusal, int round) G_GNUC_WARN_UNUSED_RESULT;

/* Makes the hint of a "file_not_sent" refusal name this program's flags. Returns `refusal`. */
Problem *uploads_hint_at_flags(Problem *refusal);
