/* Runs a program to its end, and keeps what it prints. */
#pragma once

#include "support/blob.h"

#include <stdbool.h>

typedef struct {
    Blob *output, *errors;
} Capture;

void capture_clear(Capture *capture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Capture, capture_clear)

/* `arguments` starts with the program's name. Its standard input is empty. False unless it succeeded. */
bool capture_run(const char *path, char *const *arguments, Capture *capture);
