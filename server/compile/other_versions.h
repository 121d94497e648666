/* IR that one LLVM cannot parse is often another's. This finds out, and says so in the error's hint. */
#pragma once

#include "server/compile/task.h"
#include "server/jobs/toolchains.h"

/* Does nothing unless `result`, which nobody else has seen yet, is an error of the parser. Blocks while the
 * other toolchains try the module. */
void other_versions_add_hint(Toolchains *toolchains, const Task *task, int cancel_fd, Result *result);
