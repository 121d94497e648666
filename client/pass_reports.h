/* What check-cfg and list-kernels found, for people. */
#pragma once

#include "support/json.h"

#include <stdio.h>

/* `reports` is a result's member, and may be NULL. Each heading starts with `place`. */
void pass_reports_print(FILE *stream, const char *place, const json_t *reports);
