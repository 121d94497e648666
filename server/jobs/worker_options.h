/* How the daemon starts every worker. */
#pragma once

#include "server/jobs/libraries.h"

typedef struct {
    unsigned spares;  /* job processes to keep ready */
    bool unsandboxed; /* the operator has asked for jobs without seccomp */
    Libraries *libraries;
    char *const *primed; /* the setting */
} WorkerOptions;
