/* Prints what each pass of a traced result changed. */
#pragma once

#include "client/connection.h"
#include "schema/result.h"

Problem *trace_print(Connection *connection, const Result *result, FILE *stream) G_GNUC_WARN_UNUSED_RESULT;
