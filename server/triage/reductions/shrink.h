/* Shrinks the best case's module with a confined llvm-reduce, whose candidates are trials of the search. */
#pragma once

#include "server/triage/reductions/search.h"

/* NULL if the server has the programs to shrink for that toolchain, and else the refusal. */
Problem *shrink_check_programs(const Settings *settings, const Worker *worker);

/* Runs llvm-reduce. NULL, or why it could not do its work. `finished` is false if it broke off. */
Problem *shrink_module(Search *search, bool *finished);
