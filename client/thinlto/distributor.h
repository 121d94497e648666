/* Runs the back ends that lld lists in a file, on the server where that gives clang's bytes, and else here.
 */
#pragma once

#include "client/command.h"

Outcome distribute(const char *path, unsigned jobs);
