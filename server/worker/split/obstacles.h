/* What keeps a module from being cut safely. Each function returns NULL, or the reason. */
#pragma once

#include "schema/request.h"
#include "server/worker/split/graph.h"

const char *obstacle_of_target(const Request *request, LLVMModuleRef module);

/* Once its uses are counted. */
const char *obstacle_in_graph(const Graph *graph, bool is_gpu);
