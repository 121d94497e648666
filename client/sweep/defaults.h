/* What a sweep asks for when its user does not say. */
#pragma once

#include "client/connection.h"
#include "schema/request.h"

typedef struct {
    bool lacks_emit; /* then each request gets the output that tells most about the module's kernels */
    bool varies_cpu; /* then a module for one GPU is moved to the others */
} SweepGaps;

Problem *defaults_apply(Connection *connection, const GPtrArray *requests, Blob *module,
                        SweepGaps gaps) G_GNUC_WARN_UNUSED_RESULT;
