#include "passes/registry.h"

const Pass *const pass_registry[] = {
    &check_allocas_pass, &expand_constexpr_pass, &instrument_entry_pass, &list_kernels_pass, NULL,
};
