/* Runs a program to its end, and keeps what it prints. */
#pragma once

#include "support/blob.h"

#include <stdbool.h>

typedef struct {
    Blob *output, *errors;
} Capture;

void capture_clear(Capture *capture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Capture, capture_clear)

/* `arguments` starts with the program's name, and `environment` is NULL for this process's. Its standard
 * input is empty. False unless it succeeded; `capture` is filled in either way. */
bool capture_run(const char *path, char *const *arguments, char **environment, Capture *capture);
