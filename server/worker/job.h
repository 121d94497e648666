/* The life of a job process, from the fork to its one task. */
#pragma once

#include "support/io.h"

#include <stdnoreturn.h>

noreturn void job_main(pid_t worker, const Descriptors *descriptors);
