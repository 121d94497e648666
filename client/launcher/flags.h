/* The flags of `clang -cc1` that are known to be safe, and what each means to the optimiser and code
 * generator.
 */
#pragma once

#include <stdbool.h>

typedef enum {
    EFFECT_NONE, /* only the front end reads it, or all that it says is written into the module */
    EFFECT_LLVM_ARG,
    EFFECT_ACTION,
    EFFECT_OUTPUT,
    EFFECT_TRIPLE,
    EFFECT_LEVEL,
    EFFECT_CPU,
    EFFECT_FEATURE,
    EFFECT_EMULATED_TLS,
    EFFECT_TLS_DESCRIPTORS,
    EFFECT_RELOCATION,
    EFFECT_DEBUG_INFO,
    EFFECT_UNROLLING,
    EFFECT_VECTORIZE_LOOPS,
    EFFECT_VECTORIZE_SLP,
    EFFECT_COUNT,
} Effect;

typedef struct {
    /* The flag, then a space and its value if that is a separate argument. Either may end in a star. */
    const char *pattern;
    Effect effect;
    const char *llvm_arg; /* may be NULL; unlike a field of the request, it holds for the passes too */
} Cc1Flag;

/* The flag that `arguments` starts with, or NULL. *value is set to the argument that it takes, or else to the
 * flag itself. */
const Cc1Flag *flags_find(char *const *arguments, const char **value);
