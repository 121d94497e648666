/* A daemon of the user's own on a unix socket, for when no server is named and none is running. It outlives
 * the client that starts it, holds none of its descriptors, and exits when it has been idle for a while. */
#pragma once

#include "schema/problem.h"

/* IRMILL_AUTOSTART=0 forbids it. */
bool private_daemon_is_allowed(void);

/* Starts it unless it runs, and gives its address for g_free. Of many clients at once, one starts it. */
Problem *private_daemon_ensure(char **address) G_GNUC_WARN_UNUSED_RESULT;
