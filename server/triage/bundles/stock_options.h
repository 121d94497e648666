/* A request's `llvm_args` as the command line of a stock tool takes them. Lists are NULL when empty. */
#pragma once

#include "schema/stock_tools.h"

/* The name of the option that a word starts, without dashes and for g_free. NULL for a word that is the value
 * of the option before it. */
char *stock_option_name(const char *word);

/* Those that the tool declares, less any that a field of the request overrides there. */
GStrv stock_options_for(Tool tool, const Request *request);

/* Those of this name alone. */
GStrv stock_options_named(char *const *llvm_args, const char *name);

/* A job takes the last value of an option that is given twice, which older tools refuse. This keeps only that
 * one, except of lists and of `passes`, which is a toolchain's catalogue. */
GStrv stock_options_once_each(char *const *llvm_args, const json_t *passes);
