#include "schema/stock_tools.h"

#include "support/text.h"

/* Patterns. Both tools have every other option. */
static const char *const only_opt[] = {"bugpoint-enable-legacy-pm",
                                       "codegen-opt-level",
                                       "cs-profilegen-file",
                                       "cspgo-kind",
                                       "*debug-info-for-profiling",
                                       "debugify-each",
                                       "debugify-export",
                                       "disable-builtin",
                                       "disable-debug-info-type-map",
                                       "disable-loop-unrolling",
                                       "disable-pipeline-verification",
                                       "enable-builtin",
                                       "enable-debugify",
                                       "enable-loopfusion",
                                       "memory-profile-file",
                                       "module-hash",
                                       "module-summary",
                                       "passes-ep-*",
                                       "pgo-cold-func-opt",
                                       "pgo-kind",
                                       "preserve-*-uselistorder",
                                       "profile-file",
                                       "profile-remapping-file",
                                       "*pseudo-probe-for-profiling",
                                       "strip-debug",
                                       "strip-named-metadata",
                                       "thin-link-bitcode-file",
                                       "thinlto-bc",
                                       "thinlto-split-lto-unit",
                                       "unified-lto",
                                       "verify-*debuginfo-preserve",
                                       "verify-di-preserve-export",
                                       NULL};
static const char *const only_llc[] = {"I",
                                       "M",
                                       "asm-verbose",
                                       "binutils-version",
                                       "dwarf-directory",
                                       "output-asm-variant",
                                       "preserve-as-comments",
                                       "run-pass",
                                       "show-mc-encoding",
                                       "split-dwarf-file",
                                       "split-dwarf-output",
                                       "x",
                                       NULL};

bool stock_tool_has_option(Tool tool, const char *name) {
    for (const char *const *pattern = tool == TOOL_OPT ? only_llc : only_opt; *pattern; pattern++)
        if (g_pattern_match_simple(*pattern, name))
            return false;
    return true;
}

const char *stock_option_value(char *const *llvm_args, const char *name) {
    const char *value = NULL;
    for (; llvm_args && *llvm_args; llvm_args++) {
        const char *option = *llvm_args + strspn(*llvm_args, "-");
        if (option == *llvm_args || !g_str_has_prefix(option, name))
            continue;
        if (option[strlen(name)] == '=')
            value = option + strlen(name) + 1;
        else if (!option[strlen(name)])
            value = llvm_args[1];
    }
    return value;
}

/* MIR is YAML, and no line of IR starts as its comments, documents or functions do. */
static bool starts_as_yaml(const char *module, size_t size) {
    const char *end = module + size;
    size_t length = 0;
    for (const char *line = module + text_mark_size(module, size), *next; line; line = next) {
        next = text_next_line(line, end, &length);
        if (length && *line != '#')
            return (length >= 3 && strncmp(line, "---", 3) == 0) ||
                   (length >= 5 && strncmp(line, "name:", 5) == 0);
    }
    return false;
}

static bool is_mir(const Request *request, const char *module, size_t size) {
    const char *language = stock_option_value(request->llvm_args, "x");
    if (request->drop_in && !emit_runs_codegen(request->emit))
        return false;
    if (language && *language)
        return g_str_equal(language, "mir");
    /* llc goes by the name alone, but a module that came without one is no less MIR. */
    return request->drop_in ? g_str_has_suffix(request_module_name(request), ".mir")
                            : starts_as_yaml(module, size);
}

StockTools stock_tools_of(const Request *request, const char *module, size_t size) {
    if (request->cc1)
        return (StockTools){.runs_clang = true};
    if (is_mir(request, module, size))
        return (StockTools){.runs_llc = true, .reads_mir = true, .passes = request->passes};
    StockTools tools = {.runs_llvm_link = request->with != NULL,
                        .runs_llc = emit_runs_codegen(request->emit),
                        .passes = request->passes};
    for (char **item = request->link; item && *item; item++)
        tools.links_libraries |= request_links_from_server(request, *item);
    /* Device libraries hold code for other GPUs behind constant conditions, which a back end cannot compile.
     */
    if (!tools.passes && tools.links_libraries && tools.runs_llc)
        tools.passes = REQUEST_PASSES_AFTER_LINKING;
    tools.runs_opt = tools.passes || request->data_layout || request->aa_pipeline || !tools.runs_llc;
    tools.pipes_bitcode =
        tools.runs_opt && tools.runs_llc && !(tools.passes && g_str_has_prefix(tools.passes, "clang<"));
    return tools;
}
