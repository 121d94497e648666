/* Runs the back ends that lld lists in a file, on the server where that gives clang's bytes, and else here.
 */
#pragma once

#include "client/command.h"
#include "client/connection.h"

/* `warns`: where the binary may differ from lld's own. */
Outcome distribute(Connection *connection, const char *path, unsigned jobs, bool warns);
