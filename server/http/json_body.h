/* Parses a request's JSON in bounded memory. */
#pragma once

#include "schema/problem.h"

/* Call it before any other use of jansson, and before any thread starts. */
void json_body_init(void);

/* The body's object, after any BOM. NULL, with `problem`, if it is none. Its strings may hold NUL. */
json_t *json_body_parse(const Blob *body, Problem **problem);
