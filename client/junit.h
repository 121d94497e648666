/* Test results as the JUnit XML that CI systems show. */
#pragma once

#include "support/json.h"

/* Each case is an object with a "name", "seconds" and a "message". One that did not pass has "element", which
 * is failure or error, and a "type" and "details". */
Blob *junit_document(const char *suite, const json_t *cases);
