/* One job of a check, as the field check_step names it. A job without that field compares. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    CHECK_STEP_COMPARE,
    CHECK_STEP_CODEGEN,
    CHECK_STEP_BISECT_CODEGEN,
    CHECK_STEP_DRIVER, /* no step of a check: it gives a module that repeats a try, for a bundle */
    CHECK_STEP_BISECT
} CheckStepKind;

typedef struct {
    CheckStepKind kind;
    /* A bisection counts the runs of passes from 1. The module is wrong after run `last`, and is not known to
     * be after run `first`, which is 0 for the input. */
    int64_t first, last;
} CheckStep;

/* `text` may be NULL. False if it names no step. */
bool check_step_parse(const char *text, CheckStep *step);
char *check_step_text(const CheckStep *step);
