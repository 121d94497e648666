#include "passes/registry.h"

const Pass *const pass_registry[] = {
    NULL,
};
