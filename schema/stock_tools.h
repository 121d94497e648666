/* Which commands of LLVM's stock tools a request stands for. A job does what they would do, and a reproducer
 * spells them out, so both ask here. */
#pragma once

#include "schema/request.h"

typedef enum { TOOL_OPT, TOOL_LLC, TOOL_CLANG } Tool;

typedef struct {
    bool runs_llvm_link; /* first, on the module and those in `with` */
    bool runs_opt, runs_llc;
    bool runs_clang;      /* in place of all the others */
    bool reads_mir;       /* then llc runs alone, and `passes` are its own */
    bool pipes_bitcode;   /* from opt to llc; clang hands its module straight to the code generator */
    bool links_libraries; /* the server's, for which no tool stands */
    const char *passes;   /* may be NULL; borrowed from the request, or constant */
} StockTools;

StockTools stock_tools_of(const Request *request, const char *module, size_t size);

/* Among the words of `cc1`: the first starts the name of a ThinLTO index, and the second leaves only code
 * generation. */
#define CC1_INDEX_FLAG "-fthinlto-index="
#define CC1_NO_PASSES_FLAG "-disable-llvm-passes"

/* False for an option that only the other tool declares. `name` has no dashes. */
bool stock_tool_has_option(Tool tool, const char *name);

/* The value that `llvm_args` last gives an option that needs one, or NULL. Borrowed. */
const char *stock_option_value(char *const *llvm_args, const char *name);
