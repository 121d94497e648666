/* What this worker offers. The daemon asks once, in a first job. */
#pragma once

#include "schema/job_protocol.h"
#include "server/worker/ext/ext.h"
#include "support/json.h"

/* JSON: the toolchain's entry in /v1/info, less its name, and the version of the job protocol. */
ExtBytes describe_worker(const ExtBytes libraries[LIBRARY_FILE_COUNT]);

/* [{"name", "level", "parameters"}] for every pass that a pipeline may name. */
json_t *describe_passes(void);

json_t *describe_cpus(LLVMTargetRef target, const char *triple);
