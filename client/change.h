/* What a pass changed, from an object with the texts "before" and "after". */
#pragma once

#include "support/json.h"

#include <stdio.h>

/* What diff -u prints, less the two lines that name the files. NULL, with `error`, if diff cannot be run. */
char *change_diff(const json_t *change, GError **error);

void change_print_diff(FILE *stream, const char *diff);
