/* IR that one LLVM cannot parse is often another's. This finds out, and says so in the error's hint. */
#pragma once

#include "server/compile/task.h"
#include "server/jobs/toolchains.h"

/* The member of a stored result's details that says which toolchains its hint was for. No reply shows it. */
#define TOOLCHAINS_OF_HINT "toolchains_of_hint"

/* Does nothing unless `result`, which nobody else has seen yet, is an error of the parser. Blocks while a few
 * other toolchains try the module. */
void other_versions_add_hint(Toolchains *toolchains, const Task *task, int cancel_fd, Result *result);

/* Whether a stored result has, or lacks, that hint because of toolchains that have changed since. */
bool other_versions_have_changed(const Toolchains *toolchains, const Result *result);
