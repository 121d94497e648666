/* The first stages: from bytes to one valid module. */
#pragma once

#include "server/worker/compile/compilation.h"

/* One whose diagnostics are the job's. `remarks` may be NULL. */
LLVMContextRef input_new_context(ExtContextOptions options, const char *remarks);

/* With its own target and data layout. */
LLVMModuleRef input_read_as_it_is(LLVMContextRef context, ExtBytes input, const char *name, bool verifies);

/* Reads the module or the MIR, with all that `with` names, and verifies it. */
void input_read(Compilation *c, ExtBytes input);

/* Links what the module needs of the libraries in `link`. */
void input_link_libraries(Compilation *c);

/* Reads opt's output as llc would. The bitcode reader upgrades much that the text parser does not, so only a
 * real round trip gives the same module. */
void input_pipe_to_llc(Compilation *c, ExtBytes bitcode);
