/* What the stages of one compilation share. Any fault in a stage ends the job. */
#pragma once

#include "schema/stock_tools.h"
#include "server/worker/compile/target.h"

typedef struct {
    const Request *request;
    StockTools tools;
    ExtToolFlags flags;
    Machines machines;
    LLVMModuleRef module;
    ExtMir *mir;           /* NULL unless the input is MIR */
    ExtPipeline *pipeline; /* NULL until the new pass manager is set up */
    bool uses_legacy_manager;
    uint64_t output_limit;
} Compilation;

/* opt and llc write their flags into each function, over its own features. clang does not. */
static inline bool compilation_keeps_attributes(const Compilation *c) {
    return c->tools.passes && g_pattern_match_simple("*clang<*;keep-attributes*", c->tools.passes);
}
