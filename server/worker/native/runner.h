/* The process in which a check's machine code runs. It has a job's sandbox and limits, no descriptor but a
 * socket to the job, and dies with that. It only calls what the job has put into the arena. */
#pragma once

#include <stdint.h>
#include <stdnoreturn.h>

typedef enum {
    RUNNER_RETURNED,
    RUNNER_EXITED,    /* `number` is the status */
    RUNNER_CALLS_OUT, /* to the stub with that number, whose arguments are the exchange's words */
    RUNNER_CRASHED,   /* by that signal */
    RUNNER_OUT_OF_TIME,
    /* These say nothing about the code. */
    RUNNER_LACKS_SYMBOL, /* with that number */
    RUNNER_LACKS_INSTRUCTION,
    RUNNER_OUT_OF_STACK,
    RUNNER_OUT_OF_MEMORY,
    RUNNER_LOST
} RunnerEvent;

typedef struct {
    uint32_t event, number;
} RunnerNotice;

/* ---- In the job ---- */

/* Before it is confined, and before it has seen a request. */
void runner_start(void);
void runner_limit(uint64_t memory);

/* Calls `entry(argument)`, which may use so much time of the processor between two notices. */
RunnerNotice runner_call(uint64_t entry, uint64_t argument, uint64_t milliseconds);

/* After RUNNER_CALLS_OUT, with the result in the words. A runner_call instead abandons the call. */
RunnerNotice runner_resume(void);

/* ---- In the runner, for the code that it runs ---- */

void runner_call_out(uint32_t stub);
noreturn void runner_lack_symbol(uint32_t symbol);
