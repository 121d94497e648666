/* All of irmill's passes. Their names are kept forever. */
#pragma once

#include "passes/pass.h"

extern const Pass check_allocas_pass, expand_constexpr_pass, instrument_entry_pass, list_kernels_pass;
extern const Pass check_cfg_pass, clone_block_pass, list_functions_pass, structurize_pass;

/* NULL-terminated. */
extern const Pass *const pass_registry[];
