/* The loader binds a plugin's function at its first call. If nothing defines it, the loader says so on stderr
 * and ends the job, which has no chance to report. */
#pragma once

#include "schema/request.h"

/* The refusal for a job that ended so, or NULL. */
Problem *missing_symbol_refusal(const Request *request, const char *printed);
