/* The source line that a diagnostic points at, as it is shown above a caret. */
#pragma once

#include "support/blob.h"

/* Lines and columns count from 1, and a column counts bytes, as LLVM's do. Sets *caret to the number of
 * screen columns before the caret. Free the text with g_free. NULL if there is no such line. */
char *snippet_at(const Blob *source, size_t line, size_t column, size_t *caret);
