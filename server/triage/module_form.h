/* What a module's bytes are. */
#pragma once

#include "schema/stock_tools.h"

bool module_is_bitcode(const Blob *module);

/* Whether a job with this request reads it as MIR. */
bool module_is_mir(const Request *request, const Blob *module);

/* "ll", "bc" or "mir". */
const char *module_extension(const Request *request, const Blob *module);
