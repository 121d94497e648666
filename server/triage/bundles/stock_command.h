/* A reproducer as a command line of stock llvm-link, opt and llc, or of clang, for bash and for lit. */
#pragma once

#include "schema/crash.h"
#include "server/triage/bundles/stock_case.h"

typedef enum {
    SYNTAX_SHELL,  /* the tools by their names */
    SYNTAX_SCRIPT, /* "$LLVM_LINK", "$OPT", "$LLC" and "$CLANG" */
    SYNTAX_LIT,    /* on one line, with each % doubled */
} CommandSyntax;

/* About what a tool's own data takes before it has read anything. A script's limit is higher by this much. */
enum { TOOL_DATA_MB = 16 };

/* What one tool of the command is asked to do. It has no field that the command leaves out. The first tool's
 * has `with`, for the llvm-link before it. */
Request *stock_request(const Reproducer *reproducer, Tool tool);

/* It is to run in the folder of the files. `input` goes in as it is; everything from the request is quoted.
 * For g_free. */
char *stock_command(const Reproducer *reproducer, const Crash *crash, const char *input,
                    CommandSyntax syntax);

/* One tool with its flags, and without its input and output. */
char *stock_tool_command(const Reproducer *reproducer, const Crash *crash, Tool tool, CommandSyntax syntax);
