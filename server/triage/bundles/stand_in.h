/* The jobs that the making of one bundle runs, among them those that stand in for its script. */
#pragma once

#include "server/compile/job.h"
#include "server/triage/bundles/stock_case.h"

/* It borrows all but the problem. */
typedef struct {
    const Compiler *compiler;
    const Owner *owner;
    Worker *worker;
    int cancel_fd;
    Problem *problem; /* once it is set, no more jobs run */
} Runner;

/* NULL once there is a problem. */
Result *runner_run(Runner *runner, const Request *request, Blob *module);

/* Lowers the script's limits to what a job of this owner can try. */
void stand_in_fit_limits(const Owner *owner, Reproducer *reproducer);

/* Does what the script does: a job for opt and one for llc, each with that tool's flags alone and at least as
 * much time and memory. Gives the result of the last one that ran, or NULL once there is a problem. */
Result *stand_in_run(Runner *runner, const Reproducer *reproducer, Way way);
