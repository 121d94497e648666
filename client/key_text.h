/* What went into a cache key, one ingredient a line, so that diff shows why two requests differ. */
#pragma once

#include "support/json.h"

/* `explanation` is the reply of POST /v1/keys, or NULL. */
void key_text_print(FILE *stream, const json_t *explanation);
