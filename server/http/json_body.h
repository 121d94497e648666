/* Parses a request's JSON in bounded memory. */
#pragma once

#include "schema/problem.h"

/* The body's object, after any BOM. NULL, with `problem`, if it is none. Its strings may hold NUL. */
json_t *json_body_parse(const Blob *body, Problem **problem);
