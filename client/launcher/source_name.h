/* A module's bitcode holds the path of its source, which would keep two checkouts from sharing an object. */
#pragma once

#include "support/blob.h"

/* The same module with this name for its source. NULL if the bytes are no module that we can read. */
Blob *source_name_replace(const Blob *bitcode, const char *name);
