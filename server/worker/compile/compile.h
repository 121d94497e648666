/* One compilation: parse, verify, link, passes, code generation. It does what opt, llc or `opt | llc` would
 * do. */
#pragma once

#include "schema/request.h"
#include "server/worker/ext/ext.h"

/* Returns the output; any fault ends the job on the way. `input` is followed by a NUL. */
ExtBytes compile(const Request *request, ExtBytes input, uint64_t output_limit);
