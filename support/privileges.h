/* What a process gives up for good before it reads users' input. False, with errno, on failure. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>

/* Lowers both the soft and the hard limit. A hard limit that is lower already stays. */
bool privileges_limit(int resource, rlim_t value);

/* No capabilities, and none to be gained by starting a program. */
bool privileges_drop(void);
