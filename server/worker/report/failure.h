/* How a job ends when the compiler fails: it tells the daemon the kind, the place and the stack, and exits.
 * None of that uses the heap, which may be full or corrupt. */
#pragma once

#include "schema/job_protocol.h"

#include <stdnoreturn.h>

/* Catches signals, LLVM's fatal errors, failed allocations and calls of exit. SIGALRM is the daemon saying
 * that time is up. */
void failure_watch(void);

/* `message` may be NULL. */
noreturn void failure_report(FailureKind kind, const char *message);

/* Keeps the text of the crash's "target", for any failure from now on. */
void failure_set_target(const char *json);

/* Until it is called with NULL, a crash is a refusal of this option: LLVM gives up on some bad values. */
void failure_blame_option(const char *name);
