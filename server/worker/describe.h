/* What this worker offers. The daemon asks once, in a first job. */
#pragma once

#include "schema/job_protocol.h"
#include "server/worker/ext/ext.h"

/* JSON: the toolchain's entry in /v1/info, less its name, and the version of the job protocol. */
ExtBytes describe_worker(void);
