/* Which of the user's files a drop-in sends. The server is not trusted, so a file leaves this machine only if
 * the command line names it, or a directive of the module's assembly does. */
#pragma once

#include "client/dropin/invocation.h"
#include "schema/result.h"

/* Each adds to the request's files, and returns NULL or why only the local tool can do the work. */

/* Those of the flags that are known to read one. */
Problem *reading_send_named(Invocation *invocation) G_GNUC_WARN_UNUSED_RESULT;

/* Those that the job did not find, and the tool would have. If there were any, `result` is not the tool's. */
Problem *reading_send_missed(Invocation *invocation, const Blob *module,
                             const Result *result) G_GNUC_WARN_UNUSED_RESULT;
