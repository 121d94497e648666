/* What the distributor reads in a module's bitcode. */
#pragma once

#include "client/thinlto/index.h"

/* Whether it was compiled as position-independent code. */
bool module_is_pic(const Blob *bitcode);

typedef struct {
    ModuleHash hash;
    GArray *preemptible; /* the GUIDs, as uint64_t, of the globals that it defines or declares without
                            dso_local */
    /* A file that is split for devirtualisation has a second module, which lld compiles itself. This has a
     * Summary of each definition there. */
    GArray *split_off;
} ModuleFacts;

/* NULL if the file is not well formed. */
ModuleFacts *module_read_facts(const Blob *bitcode);
void module_facts_free(ModuleFacts *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModuleFacts, module_facts_free)
