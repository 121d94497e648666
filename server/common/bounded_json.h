/* Parses JSON that others wrote, in bounded memory. Strings take about their own size, but "[{},{},...]"
 * takes seventy times its size, so the number of allocations is what needs a limit. */
#pragma once

#include "support/json.h"

typedef struct {
    bool is_too_big;
    json_error_t syntax; /* unless it is too big */
} JsonFault;

/* As json_loadb. NULL, with `fault`, if the text is wrong or needs more than `most_allocations`. */
json_t *bounded_json_parse(const char *text, size_t size, size_t flags, size_t most_allocations,
                           JsonFault *fault);

/* Whether at most `levels` arrays and objects lie in each other. `json` may be NULL. */
bool bounded_json_is_shallow(json_t *json, int levels);
