/* Names for local globals that do not change with edits elsewhere in the module. */
#pragma once

#include "server/worker/split/graph.h"

/* Whether it is a constant C string whose address means nothing, so that linkers merge it with its equals. */
bool node_is_string(const Node *node);

/* A front end numbers the globals that it makes up, such as .compoundliteral.7. Each is named after its first
 * user instead. Strings lose their names if they are to be copied. */
void names_make_steady(Graph *graph, bool copies_strings);
