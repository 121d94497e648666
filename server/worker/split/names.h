/* Names for local globals that do not change with edits elsewhere in the module. */
#pragma once

#include "server/worker/split/graph.h"

/* A front end numbers the globals that it makes up, such as .compoundliteral.7. Each is named after its first
 * user instead. Strings lose their names if they are to be copied. */
void names_make_steady(Graph *graph, bool copies_strings);
