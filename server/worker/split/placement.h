/* Which parts get each global. A choice depends only on the global, on what it uses and on who uses it, so an
 * edit moves nothing far from itself. */
#pragma once

#include "server/worker/split/graph.h"

/* It has what must stay in order, and the lists of the debug info. */
#define MODULE_PART "module"

/* Gives each live node its role, and a home unless it is only declared or copied. */
void placement_choose(const Graph *graph, bool optimises, bool is_gpu);
