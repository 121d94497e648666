/* Runs a compiler's command line with the server as its back end, or else hands it to the compiler unchanged.
 */
#pragma once

#include "client/command.h"

/* `arguments` starts with the compiler's name. Does not return if the compiler takes over. */
Outcome launch(char *const *arguments);
