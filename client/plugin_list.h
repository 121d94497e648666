/* What plugins say of themselves, as a job finds it. */
#pragma once

#include "client/connection.h"
#include "schema/result.h"

/* Loads the request's `load` and `plugins` on its toolchain. The job may have failed. */
Problem *plugin_list_run(Connection *connection, const Request *request,
                         Result **result) G_GNUC_WARN_UNUSED_RESULT;

/* An object for each plugin, borrowed; NULL if the job failed. */
const json_t *plugin_list_of(const Result *result);

void plugin_list_print(const json_t *plugins);
