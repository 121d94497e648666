/* What two runs leave behind: their output, the way in which they ended, their results and their memory. */
#pragma once

#include "server/worker/check/trial.h"

/* The source has finished. The target has finished too, or has a fault that the source does not have. */
void endings_compare(Trial *trial);
