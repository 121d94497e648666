/* Calls of functions that the module only declares. They write nothing, and give made-up answers. The
 * source's calls are recorded, and the target must make the same ones. */
#pragma once

#include "server/worker/check/trial.h"

void undefined_calls_start(Trial *trial);
void undefined_calls_end(Trial *trial);

/* Before each try. */
void undefined_calls_forget(Trial *trial);

/* The part of Surroundings for calls. A call of the target that differs ends its run. */
void undefined_calls_answer(Machine *m, const Invocation *call);

/* Once the target's run has ended by itself. */
void undefined_calls_check_all_made(Trial *trial);
