/* lld hands a distributor only some of its options, and says nothing of the rest. They are read from its own
 * command line. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Those of the nearest ancestor that names a distributor, with its response files expanded; or NULL. */
GStrv linker_find_arguments(void);

/* In these, `arguments` may be NULL. */

bool linker_is_relocatable(char *const *arguments);
bool linker_uses_tls_descriptors(char *const *arguments);

/* NULL if it names none. */
const char *linker_cpu(char *const *arguments);

/* Of each option that shapes lld's own back ends, and has no way to ours. */
void linker_warn_of_lost_options(char *const *arguments);
