/* A miscompile as a crash, so that it is recorded, bundled and replayed like one. */
#pragma once

#include "schema/result.h"

/* Gives the result a "crash" with a new id, if its check's verdict is a miscompile. For its sole holder. */
void miscompile_add_crash(Result *result, const char *node);
