/* A comparison of a module with something that is no module, which does its own recording and judging. */
#pragma once

#include "server/worker/interpreter/machine.h"

/* How a rival did on one try. All is NULL if it did the same. The comparison frees the texts. */
typedef struct {
    char *why_not;                  /* it could not be compared: a reason for not_compared */
    char *message, *expected, *got; /* it differs */
} RivalFinding;

/* Something else than a second module that must do what the module does, such as its machine code. */
typedef struct {
    /* The arguments of a try have been made, and the function has not begun. */
    void (*on_start)(Machine *m, const Function *function, const Cell *arguments, void *user);
    /* A buffer, or a variable that is only declared, has just got its made-up contents. */
    void (*on_fill)(Machine *m, Object *object, void *user);
    /* A call of an undefined function has just got its made-up answer, in call->result. */
    void (*on_call)(Machine *m, const Invocation *call, void *user);
    /* Called after EVERY machine_run, with the memory as it was left. `counts` is false if the try is not to
     * be compared (undefined behaviour, a limit, a doubt, ...); the rival then only forgets its record, and
     * its answer is ignored. */
    RivalFinding (*judge)(Machine *m, bool counts, void *user);
    void *user;
} Rival;
