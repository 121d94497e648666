/* The modules that a command's operands stand for: files, and what folders hold at any depth. */
#pragma once

#include "schema/request.h"

typedef struct {
    char *path;  /* "-" for standard input */
    char *place; /* its name within a folder of outputs */
} Input;

typedef struct {
    Input *items;
    size_t count;
    bool has_folder;
} Inputs;

/* A search does not enter the folders in `passed_over`, which may hold NULLs. Clear `inputs` even after a
 * problem. */
Problem *inputs_find(char *const *operands, const char *const passed_over[2],
                     Inputs *inputs) G_GNUC_WARN_UNUSED_RESULT;

void inputs_clear(Inputs *inputs);

/* Names the module after its file, unless it has a name already. */
Problem *inputs_name_request(Request *request, const char *path) G_GNUC_WARN_UNUSED_RESULT;
