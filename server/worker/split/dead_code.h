/* A part must keep all that another might use, so the parts hold code that the whole module's optimiser would
 * have dropped. The joined object must neither export it, nor need a symbol for its sake. Its bytes stay,
 * since the debug info describes them. */
#pragma once

#include "server/worker/split/elf.h"

#include <glib.h>

/* Patches the objects, which have a section for each global. `discardable` names the symbols that may be
 * dead. It adds to `local` those that are, and to `removed` the undefined ones that only they used. */
void dead_code_disarm(Object *objects, size_t count, char *const *discardable, GStrvBuilder *local,
                      GStrvBuilder *removed);
