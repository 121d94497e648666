/* Whether one module refines another, as far as runs of both in the interpreter can tell. Neither is changed.
 */
#pragma once

#include "server/worker/check/rival.h"
#include "support/json.h"

#include <llvm-c/Core.h>
#include <stdint.h>

enum { DEFAULT_TRIES = 100 };

typedef struct {
    const char *function;  /* NULL for main, or without one for every exported function and kernel */
    const char *arguments; /* NULL to make them up */
    unsigned tries;        /* for each function; 0 for the default */
    unsigned only_try;     /* the number of a witness's try, which is then the only one; else 0 */
    uint64_t most_steps;   /* for each run; 0 for the default */
} CompareOptions;

typedef enum { VERDICT_SAME, VERDICT_MISCOMPILE, VERDICT_UNDEFINED_BEHAVIOUR, VERDICT_INCONCLUSIVE } Verdict;

typedef struct {
    Verdict verdict;
    /* The call that shows a miscompile or undefined behaviour. Its try depends only on `before` and that
     * number. */
    char *function, *arguments;
    unsigned try_number;
    char *expected, *got; /* with a miscompile */
    char *message;        /* what differed, or the input's undefined behaviour */
    LLVMValueRef place;   /* the instruction of `before` that has that behaviour, or NULL */
    /* "summary", a sentence; "compared", a list of {function, runs}; "not_compared", of {function, reason,
     * runs}. */
    json_t *coverage;
    char *complaint; /* if the options do not fit `before`; nothing else is set then */
} Comparison;

Comparison compare_modules(LLVMModuleRef before, LLVMModuleRef after, const CompareOptions *options);
void comparison_clear(Comparison *comparison);

/* As compare_modules, with the same tries, verdicts and coverage. */
Comparison compare_with_rival(LLVMModuleRef module, const Rival *rival, const CompareOptions *options);
