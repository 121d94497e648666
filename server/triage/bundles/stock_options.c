#include "server/triage/bundles/stock_options.h"

/* Options whose values add up, and which every tool therefore takes more than once. */
static const char *const lists[] = {"I",
                                    "M",
                                    "*-abilist",
                                    "*-list",
                                    "debug-counter",
                                    "debug-only",
                                    "disable-builtin",
                                    "filter-passes",
                                    "filter-print-funcs",
                                    "force-attribute",
                                    "force-remove-attribute",
                                    "mattr",
                                    "print-after",
                                    "print-before",
                                    "rewrite-map-file",
                                    "run-pass",
                                    NULL};

/* `is_last` says that no later option has this name. */
typedef bool OptionTest(const char *name, bool is_last, const void *data);

char *stock_option_name(const char *word) {
    const char *name = word + strspn(word, "-");
    return name == word || !*name || g_ascii_isdigit(*name) ? NULL : g_strndup(name, strcspn(name, "="));
}

static GStrv select_options(char *const *words, OptionTest *keeps, const void *data) {
    g_autoptr(GHashTable) last = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char *const *word = words; word && *word; word++) {
        char *name = stock_option_name(*word);
        if (name)
            g_hash_table_insert(last, name, (void *)word);
    }
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (bool is_kept = true; words && *words; words++) {
        g_autofree char *name = stock_option_name(*words);
        if (name)
            is_kept = keeps(name, g_hash_table_lookup(last, name) == words, data);
        if (is_kept)
            g_strv_builder_add(kept, *words);
    }
    g_auto(GStrv) list = g_strv_builder_end(kept);
    return *list ? g_steal_pointer(&list) : NULL;
}

static bool is_for_opt(const char *name, G_GNUC_UNUSED bool is_last, G_GNUC_UNUSED const void *data) {
    return stock_tool_has_option(TOOL_OPT, name);
}

static bool is_for_llc(const char *name, G_GNUC_UNUSED bool is_last, const void *data) {
    const Request *request = data;
    return stock_tool_has_option(TOOL_LLC, name) &&
           !(request->reloc && g_str_equal(name, "relocation-model")) &&
           !(request->code_model && g_str_equal(name, "code-model")) &&
           !(request->function_sections && g_str_equal(name, "function-sections")) &&
           !(request->data_sections && g_str_equal(name, "data-sections"));
}

GStrv stock_options_for(Tool tool, const Request *request) {
    return select_options(request->llvm_args, tool == TOOL_OPT ? is_for_opt : is_for_llc, request);
}

static bool has_name(const char *name, G_GNUC_UNUSED bool is_last, const void *wanted) {
    return g_str_equal(name, wanted);
}

GStrv stock_options_named(char *const *llvm_args, const char *name) {
    return select_options(llvm_args, has_name, name);
}

static bool counts(const char *name, bool is_last, const void *passes) {
    bool adds_up = false;
    for (const char *const *pattern = lists; *pattern && !is_last; pattern++)
        adds_up |= g_pattern_match_simple(*pattern, name);
    for (size_t i = 0; i < json_array_size(passes) && !is_last; i++)
        adds_up |= g_str_equal(json_text_or_empty(json_array_get(passes, i), "name"), name);
    return is_last || adds_up;
}

GStrv stock_options_once_each(char *const *llvm_args, const json_t *passes) {
    return select_options(llvm_args, counts, passes);
}
