/* The security boundary around a job. Each function ends the process, saying why, if it cannot do its part.
 */
#pragma once

#include "support/io.h"

#include <stdint.h>

/* In the worker: compiles the filter, so that libseccomp never disturbs a job's heap. Without `use_seccomp`
 * every other measure still applies. */
void sandbox_prepare(bool use_seccomp);

/* In a new job process: ties its life to the worker's, and leaves it no descriptors but these. */
void sandbox_detach(pid_t worker, const Descriptors *descriptors);

/* In a job that is detached, and not yet confined: forks a process that dies with it, and has no descriptor
 * but RUNNER_SOCKET. True in that process. Each of the two then enters the sandbox. */
bool sandbox_fork_runner(void);

/* Gives up every privilege, and every system call that a compiler does not need. */
void sandbox_enter(void);

/* Whether a path leads to the job's own files. Without seccomp it leads to the server's. */
bool sandbox_has_files(void);

/* `memory` counts on top of what the process has mapped before it starts work. */
void sandbox_limit(uint64_t memory, uint64_t output);

/* Whether `address` lies where the stack may grow, and whether just past its end. */
bool sandbox_is_stack(const void *address);
bool sandbox_is_stack_guard(const void *address);
