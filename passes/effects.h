/* Withdraws the attributes that inserted code makes untrue, so that LLVM does not optimise it away. */
#pragma once

#include "passes/call_graph.h"

typedef enum { EFFECT_WRITES_GLOBAL, EFFECT_CALLS_ANYTHING } Effect;

/* The functions in `changed` (of CallNode) have gained the effect. So have their callers, and for all we
 * know every indirect call. */
void effects_admit(const CallGraph *graph, const GPtrArray *changed, Effect effect);
