/* Has the server compile one module. */
#pragma once

#include "client/connection.h"
#include "schema/result.h"

/* Uploads those of the request's files that the server lacks. The result's output and artifacts have been
 * checked against their digests. Its details are the whole reply, unless the job succeeded and had nothing to
 * tell: then they have only "status", "cached" and "llvm_version" to rely on. */
Problem *job_run(Connection *connection, const Request *request, Blob *module,
                 Result **result) G_GNUC_WARN_UNUSED_RESULT;

/* The same, but the details are always the whole reply. */
Problem *job_run_in_full(Connection *connection, const Request *request, Blob *module,
                         Result **result) G_GNUC_WARN_UNUSED_RESULT;

/* Posts a module and fields in the form that suits them, to a route that takes both. `files` has the bytes of
 * those that `fields` names. */
Problem *job_post(Connection *connection, const char *route, json_t *fields, const FileSet *files,
                  Blob *module, json_t **reply) G_GNUC_WARN_UNUSED_RESULT;

/* The reply of POST /v1/keys. The module is not sent. */
Problem *job_explain_key(Connection *connection, const Request *request, Blob *module,
                         json_t **explanation) G_GNUC_WARN_UNUSED_RESULT;
