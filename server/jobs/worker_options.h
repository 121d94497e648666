/* How the daemon starts every worker. */
#pragma once

#include "server/jobs/libraries.h"

typedef struct {
    unsigned spares;  /* job processes to keep ready */
    bool unsandboxed; /* the operator has asked for jobs without seccomp */
    int64_t idle_ms;  /* after which a worker rests; 0 is never */
    Libraries *libraries;
    char *const *primed; /* the setting */
} WorkerOptions;
