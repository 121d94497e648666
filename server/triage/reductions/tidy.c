#include "server/triage/reductions/tidy.h"

/* The text is as LLVM prints it. Each row is a trial, so a pattern that breaks a module does no harm. */
static const char *const noise[] = {
    "^source_filename = .*\n",
    "^ *uselistorder(_bb)? .*\n",
    "^!.*\n|,? ![\\w.]+ !\\d+",
    "^attributes #.*\n| #\\d+\\b",
    "^target datalayout = .*\n",
    "^;.*\n| +; preds = .*| +; No predecessors!",
    "\\A\n+|(?<=\n)\n(?=\n|\\z|\\}|[\\w.-]+:)",
};

void tidy_module(Search *search) {
    for (size_t i = 0;
         i < G_N_ELEMENTS(noise) && !module_is_bitcode(search->best.module) && !search_has_stopped(search);
         i++) {
        const Blob *module = search->best.module;
        g_autoptr(GRegex) pattern = g_regex_new(noise[i], G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
        char *text =
            g_regex_replace_literal(pattern, blob_bytes(module), (gssize)blob_size(module), 0, "", 0, NULL);
        g_autoptr(Blob) tidied = text ? blob_take(text, strlen(text), NULL) : NULL;
        if (tidied && blob_size(tidied) < blob_size(module))
            search_try(search, search->best.request, tidied, true);
    }
}
