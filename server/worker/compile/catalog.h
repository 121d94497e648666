/* The targets, CPUs and passes of this LLVM, as /v1/info lists them. */
#pragma once

#include "server/worker/ext/ext.h"
#include "support/json.h"

json_t *catalog_targets(void);
json_t *catalog_cpus(LLVMTargetRef target, const char *triple);

/* [{"name", "level", "parameters"}] for every pass that a pipeline may name. */
json_t *catalog_passes(void);
