/* Test results as the JUnit XML that CI systems show. */
#pragma once

#include "schema/result.h"

/* Each case is an object with a "name", "seconds" and a "message". One that did not pass has "element", which
 * is failure, error or skipped, and a "type" and "details". */
Blob *junit_document(const char *suite, const json_t *cases);

/* These make `test` a case that did not pass. */
void junit_set_failure(json_t *test, const char *type, const Result *result);
void junit_set_error(json_t *test, const Problem *problem);

/* The case of a compile, which has a result unless it has a problem. */
json_t *junit_case(const char *name, const Result *result, const Problem *problem, gint64 microseconds);

/* A case is an error until it has run, so a run that ends early does not look clean. */
json_t *junit_untried_case(const char *name);
