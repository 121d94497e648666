/* What to tell people who make the usual mistakes. Each function returns NULL when it has nothing to say. */
#pragma once

#include "server/worker/ext/ext.h"

const char *hint_for_parse_error(ExtBytes input, const char *message);
const char *hint_for_pipeline_error(const char *message);

/* Free it with g_free. */
char *hint_for_cpu(LLVMTargetRef target, const char *triple, const char *cpu);
