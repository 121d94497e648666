/* Runs machine code on what a run was given, and compares what it does with what the interpreter did. */
#pragma once

#include "server/worker/native/loaded_code.h"
#include "server/worker/native/recording.h"

/* `m` is as the recorded run left it. */
RivalFinding replay(Machine *m, LoadedCode *code, const Recording *recording);
