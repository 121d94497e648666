/* The C library that machine code gets in the runner: the host's, but for what would leave the process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdnoreturn.h>

/* With the number of a signal, the status that a shell gives a program which died of it. */
enum { SIGNAL_STATUS = 128 };

/* Before the runner is forked, so that the job knows the runner's addresses. `end` stands for _exit. */
void host_library_load(void (*end)(int status));

/* 0 for a function that the runner lacks, or that would not do there what it does in the interpreter. */
uint64_t host_library_function(const char *name);

/* What the variable stdout, stderr or stdin holds. 0 for another name. */
uint64_t host_library_stream(const char *variable);

/* Whether it is such as __divti3, which the code generator calls of its own accord. */
bool host_library_is_helper(const char *name);

/* ---- In the runner ---- */

/* From here on, stdout and stderr go into the exchange. */
bool host_library_take_streams(void);

/* The job calls these around a run. */
void host_library_start_run(void);
int host_library_at_exit(void (*handler)(void));
noreturn void host_library_exit(int status);
