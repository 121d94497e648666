/* Checks a recorded miscompile again. */
#pragma once

#include "client/crash_case.h"

/* `request` stands in for the case's. If the result has no miscompile, and yet does not show that the
 * recorded one is mended, *doubt is replaced by the reason. */
Problem *witness_check(Connection *connection, const CrashCase *crash_case, const Request *request,
                       Result **result, char **doubt) G_GNUC_WARN_UNUSED_RESULT;
