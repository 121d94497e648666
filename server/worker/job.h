/* The life of a job process, from the fork to its one task. */
#pragma once

#include "schema/job_protocol.h"

#include <stdnoreturn.h>

noreturn void job_main(pid_t worker, JobShape shape, const Descriptors *descriptors);
