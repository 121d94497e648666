/* The first stages: from bytes to one valid module. */
#pragma once

#include "server/worker/compile/compilation.h"

/* Reads the module or the MIR, with all that `with` names, and verifies it. */
void input_read(Compilation *c, ExtBytes input);

/* Links what the module needs of the libraries in `link`. */
void input_link_libraries(Compilation *c);

/* Reads opt's output as llc would. The bitcode reader upgrades much that the text parser does not, so only a
 * real round trip gives the same module. */
void input_pipe_to_llc(Compilation *c, ExtBytes bitcode);
