/* How the daemon starts every worker. */
#pragma once

#include "server/jobs/cuda_tools.h"
#include "server/jobs/libraries.h"

typedef struct {
    unsigned spares;  /* job processes to keep ready */
    bool unsandboxed; /* the operator has asked for jobs without seccomp */
    int64_t idle_ms;  /* after which a worker rests; 0 is never */
    Libraries *libraries;
    const CudaTools *cuda_tools; /* for its description; may be NULL */
    char *const *primed;         /* the setting */
} WorkerOptions;
