/* How a job ends when the compiler fails: it tells the daemon the kind, the place and the stack, and exits.
 * None of that uses the heap, which may be full or corrupt. */
#pragma once

#include "schema/job_protocol.h"
#include "schema/problem.h"

#include <stdnoreturn.h>

/* Catches signals, LLVM's fatal errors, failed allocations and calls of exit. SIGALRM is the daemon saying
 * that time is up. */
void failure_watch(void);

/* `message` may be NULL. */
noreturn void failure_report(FailureKind kind, const char *message);

/* For a job that is not told when code generation begins. */
void failure_infer_codegen(void);

/* Keeps the text of the crash's "target", for any failure from now on. */
void failure_set_target(const char *json);

/* LLVM gives up on some bad requests as if it had a bug. An excuse returns the refusal to give in place of
 * such a failure, or NULL. This sets one, or none, and returns the one before. */
typedef Problem *FailureExcuse(FailureKind kind, const char *message);
FailureExcuse *failure_excuse_with(FailureExcuse *next);
