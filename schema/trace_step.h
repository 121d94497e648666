/* Reads a step of a trace, with its first `texts` texts: a result's list has only the names. */
#pragma once

#include "schema/trace_format.h"
#include "support/json.h"

/* The bytes that the step at `bytes` takes. 0 if it does not fit in `available`. */
size_t trace_step_size(const char *bytes, size_t available, size_t texts);

/* Only for a step that fits. */
json_t *trace_step_to_json(const char *bytes, uint64_t number, size_t texts);
