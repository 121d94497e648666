/* A crash's signature: equal for every input that hits one bug, in every build of a worker.
 *
 * It is "s1:KIND:" and a hash of what tells bugs apart: the pass, the fixed words of the message, and the
 * innermost frames. Stored crashes are grouped by it, so any change to these rules needs a new version. */
#pragma once

#include "schema/crash.h"

/* For g_free. */
char *signature_of(const Crash *crash);
