/* The first job of a split compile. Its artifacts are the parts, and its output is the manifest of
 * schema/split.h.
 */
#pragma once

#include "schema/request.h"
#include "server/worker/ext/ext.h"

/* It uses the module up. `passes` are those that each part will get; `target` is what the job has settled. */
ExtBytes cut_module(const Request *request, LLVMModuleRef module, const char *passes, const json_t *target);
