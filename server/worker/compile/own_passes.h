/* Makes the passes of passes/ known to a pipeline by name, and serves their requests. */
#pragma once

#include "server/worker/drivers/drivers.h"
#include "support/json.h"

/* The passes write their reports into `reports`. Bad parameters end the job in an error. */
void own_passes_register(ExtPipeline *pipeline, json_t *reports);
