/* What the distributor reads in a module's bitcode. */
#pragma once

#include "client/thinlto/index.h"

/* Whether it was compiled as position-independent code. */
bool module_is_pic(const Blob *bitcode);

/* Appends to `preemptible` the GUIDs, as uint64_t, of the globals that it defines or declares without
 * dso_local. A file that is split for devirtualisation has a second module, which lld compiles itself; a
 * Summary of each definition there goes to `split_off`. False if the file is not well formed. */
bool module_list_globals(const Blob *bitcode, GArray *preemptible, GArray *split_off);
