/* Lets the many clients of one build share the news that a server is down, so that only the first waits for
 * it. */
#pragma once

#include <stdbool.h>

void outage_note(const char *server);

/* Whether one was noted within the last minute. */
bool outage_is_recent(const char *server);
