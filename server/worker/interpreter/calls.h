/* The steps that leave a frame: calls and returns. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* Each takes the step at which the current thread's newest frame stands. A call that has to wait stays there.
 */
void call_begin(Machine *m);
void call_return(Machine *m);
