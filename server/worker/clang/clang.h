/* Jobs that run clang's own back end. Only irmill-clang-NN has this folder, so elsewhere these are NULL. */
#pragma once

#include "schema/request.h"
#include "server/worker/ext/ext.h"

/* Returns the output of a request that has `cc1`. Anything else ends the job. */
ExtBytes clang_compile(const Request *request, ExtBytes input) __attribute__((weak));

/* An address in clang's shared library. */
const void *clang_library_code(void) __attribute__((weak));
