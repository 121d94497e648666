#include "server/worker/compile/options.h"

#include "passes/llvm_compat.h"
#include "server/worker/report/events.h"
#include "server/worker/report/failure.h"
#include "support/nearest.h"
#include "support/text.h"

#define TOOL_FLAG(name, member)                                                                              \
    { name, offsetof(ExtToolFlags, member) }

/* The switches that opt and llc declare themselves. */
static const struct {
    const char *name;
    size_t offset;
} tool_flags[] = {
    TOOL_FLAG("asm-verbose", asm_verbose),
    TOOL_FLAG("debug-pass-manager", debug_pass_manager),
    TOOL_FLAG("debugify-each", debugify_each),
    TOOL_FLAG("disable-debug-info-type-map", disable_debug_info_type_map),
    TOOL_FLAG("disable-loop-unrolling", disable_loop_unrolling),
    TOOL_FLAG("disable-simplify-libcalls", disable_simplify_libcalls),
    TOOL_FLAG("disable-verify", disable_verify),
    TOOL_FLAG("discard-value-names", discard_value_names),
    TOOL_FLAG("dwarf-directory", dwarf_directory),
    TOOL_FLAG("enable-debugify", enable_debugify),
    TOOL_FLAG("module-hash", module_hash),
    TOOL_FLAG("module-summary", module_summary),
    TOOL_FLAG("pass-remarks-with-hotness", pass_remarks_with_hotness),
    TOOL_FLAG("preserve-as-comments", preserve_as_comments),
    TOOL_FLAG("preserve-bc-uselistorder", preserve_bc_uselistorder),
    TOOL_FLAG("preserve-ll-uselistorder", preserve_ll_uselistorder),
    TOOL_FLAG("print-pipeline-passes", print_pipeline_passes),
    TOOL_FLAG("show-mc-encoding", show_mc_encoding),
    TOOL_FLAG("strip-debug", strip_debug),
#if OPT_TRANSLATES_PASS_FLAGS
    TOOL_FLAG("enable-new-pm", enable_new_pm),
#else
    TOOL_FLAG("bugpoint-enable-legacy-pm", enable_legacy_pm),
#endif
};

/* Flags of opt and llc that are fields of a request. */
static const char *const flags_with_fields[][2] = {
    {"mtriple", "triple"},
    {"passes", "passes"},
    {"p", "passes"},
    {"filetype", "emit"},
    {"S", "emit"},
    {"disable-output", "emit"},
    {"aa-pipeline", "aa_pipeline"},
    {"data-layout", "data_layout"},
    {"verify-each", "verify_each"},
    {"O?", "passes, or codegen_opt_level"},
};

/* The sandbox would stop all of these; refusing them only gives a clearer message. A pattern that ends in "="
 * is for options that need a value, so that a switch such as -enable-cyclic-path is not mistaken for one. */
static const struct {
    const char *reason;
    const char *const *patterns;
} forbidden_options[] = {
    {"would exit", (const char *[]){"h", "help", "help-*", "version", NULL}},
    {"would start a program or load one",
     (const char *[]){"exec-on-ir-change", "load", "load-pass-plugin", "*-plugin=", "view-*", "*-view-*",
                      "*-viewbfi-*", "*-assembler=", NULL}},
    {"would read or write files", (const char *[]){"o",
                                                   "I",
                                                   "*-file=",
                                                   "*-file-name=",
                                                   "*-filename*=",
                                                   "*-path=",
                                                   "*-path-prefix=",
                                                   "*-dir=",
                                                   "*-directory=",
                                                   "*-output=",
                                                   "*-export=",
                                                   "*-read-summary=",
                                                   "*-write-summary=",
                                                   "*-write-mapping=",
                                                   "*-channel-base=",
                                                   "*-abilist=",
                                                   "chr-*-list=",
                                                   "*-dotcfg=",
                                                   "*-workload-def=",
                                                   "use-ctx-profile=",
                                                   "dot-*",
                                                   "*-dot",
                                                   "*-dot-only",
                                                   "*-dump-dep-graph",
                                                   "*-print-partition-summaries=",
                                                   "time-trace*",
                                                   NULL}},
};

static noreturn void refuse(const char *code, char *hint, const char *name, const char *complaint) {
    events_refuse(problem_with_hint(
        problem_in_field(code, "llvm_args", "the LLVM option -%s %s", name, complaint), hint));
}

static bool matches_any(const char *const *patterns, const char *name, bool has_value) {
    g_autofree char *with_sign = g_strconcat(name, "=", NULL);
    for (; *patterns; patterns++)
        if (g_pattern_match_simple(*patterns, name) ||
            (has_value && g_pattern_match_simple(*patterns, with_sign)))
            return true;
    return false;
}

static bool value_names_file(const char *name, const char *value, const ExtOption *option) {
    if (strcmp(name, "basic-block-sections") == 0)
        return value && !g_strv_contains((const char *[]){"all", "labels", "none", NULL}, value);
    return g_strv_contains((const char *[]){"filename", "directory", "path", NULL}, option->value_name);
}

static void refuse_if_forbidden(const char *name, const char *value, const ExtOption *option) {
    for (size_t i = 0; i < G_N_ELEMENTS(flags_with_fields); i++)
        if (g_pattern_match_simple(flags_with_fields[i][0], name))
            refuse("forbidden_option", g_strdup_printf("use the field %s", flags_with_fields[i][1]), name,
                   "does not belong in llvm_args");
    for (size_t i = 0; i < G_N_ELEMENTS(forbidden_options); i++)
        if (matches_any(forbidden_options[i].patterns, name, option->needs_value))
            refuse("forbidden_option", NULL, name, forbidden_options[i].reason);
    if (value_names_file(name, value, option))
        refuse("forbidden_option", NULL, name, "would read or write files");
    if (strcmp(name, "print-changed") == 0 && value && (strstr(value, "diff") || strstr(value, "dot-cfg")))
        refuse("forbidden_option", g_strdup("use -print-changed=quiet"), name,
               "would start a program in that mode");
}

static void collect_name(void *names, const char *name) {
    g_ptr_array_add(names, g_strconcat("-", name, NULL));
}

static noreturn void refuse_unknown(const char *name) {
    GPtrArray *names = g_ptr_array_new();
    ext_option_each(collect_name, names);
    for (size_t i = 0; i < G_N_ELEMENTS(tool_flags); i++)
        collect_name(names, tool_flags[i].name);
    g_ptr_array_sort(names, text_compare_items); /* LLVM's order differs from run to run */
    g_ptr_array_add(names, NULL);
    g_autofree char *typed = g_strconcat("-", name, NULL);
    refuse("unknown_option", nearest_hint_among(typed, (const char *const *)names->pdata), name,
           "does not exist");
}

static noreturn void refuse_value(const char *name, const char *value) {
    g_autofree char *complaint =
        value ? g_strdup_printf("does not take the value '%s'", value) : g_strdup("needs a value");
    refuse("invalid_value", NULL, name, complaint);
}

static void append(char ***list, const char *item) {
    size_t count = *list ? g_strv_length(*list) : 0;
    *list = g_renew(char *, *list, count + 2);
    (*list)[count] = g_strdup(item);
    (*list)[count + 1] = NULL;
}

static unsigned number_up_to(unsigned largest, const char *name, const char *value) {
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(value, 10, 0, largest, &number, NULL))
        refuse_value(name, value);
    return (unsigned)number;
}

/* The options with values that opt and llc declare themselves. */
static bool set_tool_option(ExtToolFlags *flags, const char *name, const char *value) {
    if (strcmp(name, "binutils-version") == 0) {
        if (!g_ascii_isdigit(*value) && strcmp(value, "none") != 0)
            refuse_value(name, value);
        flags->binutils_version = g_strdup(value);
    } else if (strcmp(name, "codegen-opt-level") == 0) {
        flags->codegen_opt_level = number_up_to(LLVMCodeGenLevelAggressive, name, value);
    } else if (strcmp(name, "disable-builtin") == 0) {
        if (!ext_builtin_exists(value))
            refuse_value(name, value);
        append(&flags->disabled_builtins, value);
    } else if (g_str_has_prefix(name, EXTENSION_PREFIX)) {
        g_autofree char *extension = g_strconcat(name + strlen(EXTENSION_PREFIX), "=", value, NULL);
        append(&flags->extensions, extension);
    } else if (LLC_HAS_PRINTER_OPTIONS && strcmp(name, "output-asm-variant") == 0) {
        flags->output_asm_variant = (int)number_up_to(G_MAXINT, name, value);
    } else if (LLC_HAS_PRINTER_OPTIONS && strcmp(name, "M") == 0) {
        append(&flags->printer_options, value);
    } else {
        return false;
    }
    return true;
}

static bool set_tool_flag(ExtToolFlags *flags, const char *name, const char *value) {
    flags->dwarf_directory_given |= strcmp(name, "dwarf-directory") == 0;
    for (size_t i = 0; i < G_N_ELEMENTS(tool_flags); i++) {
        if (strcmp(tool_flags[i].name, name) != 0)
            continue;
        bool on = !value || g_strv_contains((const char *[]){"", "1", "true", "True", "TRUE", NULL}, value);
        if (!on && !g_strv_contains((const char *[]){"0", "false", "False", "FALSE", NULL}, value))
            refuse_value(name, value);
        *(bool *)((char *)flags + tool_flags[i].offset) = on;
        return true;
    }
    return false;
}

static void set_option(const char *name, const char *value) {
    failure_blame_option(name);
    bool is_set = ext_option_set(name, value);
    failure_blame_option(NULL);
    if (!is_set)
        refuse_value(name, value);
}

/* A drop-in may have taken the value for its input file, and the next option must not stand in for it. */
static bool can_be_value(const Request *request, const char *word) {
    return word && !(request->drop_in && word[0] == '-' && (word[1] == '-' || g_ascii_isalpha(word[1])));
}

/* Applies the option that `arguments` starts with, and returns how many of them it took. */
static size_t apply_argument(const Request *request, ExtToolFlags *flags, char *const *arguments) {
    const char *argument = arguments[0];
    if (argument[0] != '-')
        events_refuse(
            problem_in_field("invalid_value", "llvm_args", "'%s' in llvm_args %s", argument,
                             argument[0] == '@' ? "would read a file" : "does not start with a dash"));
    argument += argument[1] == '-' ? 2 : 1;
    g_autofree char *name = g_strndup(argument, strcspn(argument, "="));
    const char *value = argument[strlen(name)] ? argument + strlen(name) + 1 : NULL;
    if (set_tool_flag(flags, name, value))
        return 1;

    ExtOption option = {.needs_value = true, .value_name = ""};
    bool known = ext_option_find(name, &option);
    bool is_pass = !known && !value && !emit_runs_codegen(request->emit) && ext_legacy_pass_exists(name);
    bool takes_next = !is_pass && option.needs_value && !value && can_be_value(request, arguments[1]);
    if (takes_next)
        value = arguments[1];
    if (value && set_tool_option(flags, name, value))
        return takes_next ? 2 : 1;
    option.needs_value &= !is_pass;
    refuse_if_forbidden(name, value, &option);
    if (is_pass)
        append(&flags->pass_flags, name);
    else if (!known)
        refuse_unknown(name);
    else
        set_option(name, value);
    return takes_next ? 2 : 1;
}

static void set_if_given(const char *name, const char *value) {
    if (value)
        set_option(name, value);
}

ExtToolFlags options_apply(const Request *request) {
    ExtToolFlags flags = {.asm_verbose = true,
                          .preserve_as_comments = true,
                          .preserve_bc_uselistorder = true,
                          .binutils_version = "",
                          .enable_new_pm = true,
                          .dwarf_directory = true,
                          .output_asm_variant = -1};
    set_if_given("mcpu", request->cpu);
    set_if_given("mattr", request->features);
    for (char *const *arguments = request->llvm_args; arguments && *arguments;)
        arguments += apply_argument(request, &flags, arguments);
    if (strcmp(ext_option_cpu(), "native") == 0)
        events_refuse(problem_with_hint(
            problem_in_field("unknown_cpu", "cpu", "the CPU 'native' would mean the server's, not yours"),
            g_strdup("name your CPU; llc --version shows it as Host CPU")));
    return flags;
}

void options_apply_to_codegen(const Request *request) {
    set_if_given("relocation-model", request->reloc);
    set_if_given("code-model", request->code_model);
    set_if_given("function-sections", request->function_sections ? "true" : NULL);
    set_if_given("data-sections", request->data_sections ? "true" : NULL);
}
