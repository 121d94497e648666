/* Has the server compile one module in many ways, through POST /v1/batch. */
#pragma once

#include "client/connection.h"
#include "schema/request.h"

/* Called once for each variant, as it ends. It borrows the result's JSON, or takes the refusal. */
typedef void VariantDone(size_t index, json_t *result, Problem *refusal, void *data);

/* `requests` holds Requests, whose equal file names stand for equal bytes. Outputs stay on the server. It
 * sends again what the server was too busy for, and uploads what that lacks. After a problem, some have not
 * ended. */
Problem *variants_run(Connection *connection, const GPtrArray *requests, Blob *module, VariantDone *done,
                      void *data) G_GNUC_WARN_UNUSED_RESULT;
