/* A reproducer as a command line of stock opt and llc, for bash and for lit. */
#pragma once

#include "server/crashes/reproducer.h"

typedef enum {
    SYNTAX_SHELL,  /* opt and llc by those names */
    SYNTAX_SCRIPT, /* "$OPT" and "$LLC" */
    SYNTAX_LIT,    /* on one line, with each % doubled */
} CommandSyntax;

/* `input` goes in as it is; everything from the request is quoted. For g_free. */
char *stock_command(const Reproducer *reproducer, const json_t *crash, const char *input,
                    CommandSyntax syntax);
