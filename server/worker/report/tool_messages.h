/* For a drop-in: diagnostics go to stderr in the words of opt and llc, in order with all else printed there.
 */
#pragma once

#include "server/worker/ext/ext.h"

#include <stdnoreturn.h>

void tool_messages_turn_on(bool as_opt);
bool tool_messages_are_on(void);

noreturn void tool_messages_end_with_invalid_input(const char *complaints, const char *name);
