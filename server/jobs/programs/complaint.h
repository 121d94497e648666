/* How the programs around llvm-reduce and ptxas tell the daemon of their own failures. */
#pragma once

#include <stdbool.h>

/* Sends a PACKET_COMPLAINT, and says whether it went. */
bool complain(const char *text);

/* Unless `held`, tells the daemon of the step and of errno, and exits. */
void require(bool held, const char *step);
