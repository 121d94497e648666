/* One module on two toolchains. */
#pragma once

#include "client/command.h"
#include "client/connection.h"
#include "schema/result.h"

/* Owns what it points to. */
typedef struct {
    Outcome outcome;
    json_t *facts; /* as --json prints them, but for the text */
    GString *text; /* the unified diffs */
} Comparison;

void comparison_clear(Comparison *comparison);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

/* `toolchains` are two entries of /v1/info. The facts may be there even after a problem. */
Problem *comparison_make(Connection *connection, const json_t *toolchains, const Request *request,
                         Blob *module, bool with_text, Comparison *comparison) G_GNUC_WARN_UNUSED_RESULT;

void comparison_print(const Comparison *comparison, const char *input);
