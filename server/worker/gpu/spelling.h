/* Misspelt GPUs and features. The nearest name is often that of another GPU, and is then no help. */
#pragma once

#include "server/worker/ext/ext.h"

/* For an unknown CPU, if it or the triple is a GPU's; else NULL. To be freed with g_free. */
char *spelling_hint_for_gpu(LLVMTargetRef target, const char *triple, const char *cpu);

/* Refuses a feature in -mattr that LLVM would ignore with a warning. */
void spelling_check_features(const char *triple, const char *field);
