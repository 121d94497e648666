#include "schema/job_protocol.h"

const char *const stage_names[STAGE_COUNT] = {"parse", "verify", "link", "passes", "codegen", "output"};

const char *const failure_kind_names[FAILURE_KIND_COUNT] = {
    "signal", "stack_overflow", "fatal_error", "invalid_ir", "exit", "timeout", "memory"};
