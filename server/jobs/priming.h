/* Which target machines a worker builds ahead of need, and for which requests (see
 * server/worker/compile/primed.h).
 */
#pragma once

#include "schema/request.h"

/* False, with `error`, unless `entries` are the setting --prime. */
bool priming_check(char *const *entries, GError **error);

/* The entries for one toolchain, without its name in front. NULL if there are none. */
GStrv priming_targets(char *const *entries, const char *toolchain, bool is_default);

/* Whether the request leaves all of LLVM's options alone. A field that is not known to do so counts against
 * it. */
bool priming_suits(const Request *request);
