#include "server/triage/reductions/cut_cc1.h"

#include "schema/stock_tools.h"

/* The target stays: on another one, the same failure may be no bug. */
static const char *const staying[] = {"-triple", "-target-cpu", "-target-feature", "-target-abi", "-x", NULL};

/* `last` may be NULL. */
static GStrv words_without(char *const *words, size_t first, size_t end, const char *last) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; words[i]; i++)
        if (i < first || i >= end)
            g_strv_builder_add(builder, words[i]);
    g_strv_builder_add_many(builder, last, NULL);
    return g_strv_builder_end(builder);
}

/* The module as the passes left it, with all that ThinLTO imported, needs neither them nor the index. */
static void skip_passes(Search *search) {
    char *const *words = search->best.request->cc1;
    size_t index = 0;
    while (words[index] && !g_str_has_prefix(words[index], CC1_INDEX_FLAG))
        index++;
    Request before = *search->best.request, after = before;
    g_auto(GStrv) keeping_order = before.cc1 = words_without(words, 0, 0, "-emit-llvm-uselists");
    g_auto(GStrv) only_codegen = after.cc1 = words_without(words, index, index + 1, CC1_NO_PASSES_FLAG);
    before.emit = EMIT_BITCODE;
    g_autoptr(Entry) entry = search_run(search, &(Trial){.request = &before}, NULL);
    if (entry && entry->result->status == STATUS_OK)
        search_try(search, &after, entry->result->output, true);
}

/* A flag goes together with the words after it that are no flags. */
static void drop_flags(Search *search) {
    for (size_t first = 0; search->best.request->cc1[first] && !search_has_stopped(search);) {
        Request request = *search->best.request;
        char *const *words = request.cc1;
        bool has_value = g_strv_contains(staying, words[first]) && words[first + 1];
        size_t end = first + 1 + has_value;
        while (words[end] && *words[end] != '-')
            end++;
        g_auto(GStrv) fewer = request.cc1 = words_without(words, first, end, NULL);
        if (has_value || !*fewer || g_str_equal(words[first], CC1_NO_PASSES_FLAG) ||
            !search_try(search, &request, search->best.module, true))
            first = end;
    }
}

void cut_cc1(Search *search) {
    if (search->stage == STAGE_CODEGEN &&
        !g_strv_contains((const char *const *)search->best.request->cc1, CC1_NO_PASSES_FLAG))
        skip_passes(search);
    drop_flags(search);
}
