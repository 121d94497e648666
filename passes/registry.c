#include "passes/registry.h"

const Pass *const pass_registry[] = {
    &check_allocas_pass,    &check_cfg_pass,        &clone_block_pass,
    &expand_constexpr_pass, &instrument_entry_pass, &list_functions_pass,
    &list_kernels_pass,     &structurize_pass,      NULL,
};
