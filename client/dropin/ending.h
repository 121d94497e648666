/* Ends a drop-in as its tool would have: the same streams, output file and exit status. */
#pragma once

#include "client/command.h"
#include "client/dropin/invocation.h"
#include "schema/result.h"

/* NULL, or the limit of the service that keeps this result from being the tool's. */
Problem *ending_limit_met(const Result *result);

/* Does not return after a crash, but dies of its signal. */
Outcome ending_deliver(const Invocation *invocation, const Result *result);

/* Takes `problem`. The tools know only one exit status for failure. */
Outcome ending_fail(Problem *problem);
