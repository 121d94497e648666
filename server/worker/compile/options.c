#include "server/worker/compile/options.h"

#include "server/worker/compile/tool_options.h"
#include "server/worker/gpu/target_id.h"
#include "server/worker/process/sandbox.h"
#include "server/worker/process/symbols.h"
#include "server/worker/report/events.h"
#include "server/worker/report/failure.h"
#include "support/nearest.h"
#include "support/text.h"

/* Flags of opt and llc that are fields of a request. */
static const char *const flags_with_fields[][2] = {
    {"mtriple", "triple"},
    {"passes", "passes"},
    {"p", "passes"},
    {"load-pass-plugin", "plugins"},
    {"load", "load"},
    {"filetype", "emit"},
    {"S", "emit"},
    {"disable-output", "emit"},
    {"aa-pipeline", "aa_pipeline"},
    {"data-layout", "data_layout"},
    {"verify-each", "verify_each"},
    {"O?", "passes, or codegen_opt_level"},
};

/* A pattern that ends in "=" is for options that need a value, so that a switch such as -enable-cyclic-path
 * is not mistaken for one. The sandbox would stop these two kinds; refusing them only gives a clearer
 * message. */
static const char *const exiting_options[] = {"h", "help", "help-*", "version", NULL};
static const char *const program_options[] = {"exec-on-ir-change", "*-plugin=",    "view-*", "*-view-*",
                                              "*-viewbfi-*",       "*-assembler=", NULL};

/* Without the sandbox these would reach the server's files. */
static const char *const file_options[] = {"I",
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
                                           NULL};

/* Some LLVM's opt or llc has these, and a job does not. */
static const char *const unsupported_options[] = {"analyze",
                                                  "compile-twice",
                                                  "enable-coroutines",
                                                  "enable-profcheck",
                                                  "no-integrated-as",
                                                  "lto-*",
                                                  "regalloc-*-weight",
                                                  "cs-profile-*",
                                                  "ctx-prof-*",
                                                  "extbinary-*",
                                                  "interpreter-*",
                                                  "ml-advisor-*",
                                                  "*-polly-*",
                                                  "print-breakpoints-for-testing",
                                                  "print-mir2vec*",
                                                  "print-passes",
                                                  "regalloc-npm",
                                                  "run-twice",
                                                  "save-stats",
                                                  "time-compilations",
                                                  "time-trace*",
                                                  "verify-*debuginfo-preserve",
                                                  NULL};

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
            option_refuse("forbidden_option", g_strdup_printf("use the field %s", flags_with_fields[i][1]),
                          name, "does not belong in llvm_args");
    if (g_str_equal(name, "o"))
        option_refuse("forbidden_option", NULL, name,
                      "does not belong in llvm_args; the output is in the reply");
    if (matches_any(exiting_options, name, option->needs_value))
        option_refuse("forbidden_option", NULL, name, "would exit");
    /* libLLVM.so may know these, but only opt sets Polly up. */
    if (g_str_equal(name, "polly") || g_str_has_prefix(name, "polly-"))
        option_refuse("unsupported_option", NULL, name, "is unsupported by the service");
    /* A plugin may name its own options as it likes. */
    if (!symbols_have_plugins() && matches_any(program_options, name, option->needs_value))
        option_refuse("forbidden_option", NULL, name, "would start a program or load one");
    if (!sandbox_has_files() &&
        (matches_any(file_options, name, option->needs_value) || value_names_file(name, value, option)))
        option_refuse("forbidden_option", NULL, name,
                      "would read or write files, and this server has no sandbox");
    if (strcmp(name, "print-changed") == 0 && value && (strstr(value, "diff") || strstr(value, "dot-cfg")))
        option_refuse("forbidden_option", g_strdup("use -print-changed=quiet"), name,
                      "would start a program in that mode");
}

static void collect_name(void *names, const char *name) {
    g_ptr_array_add(names, g_strconcat("-", name, NULL));
}

static noreturn void refuse_unknown(const char *name) {
    if (matches_any(unsupported_options, name, false))
        option_refuse("unsupported_option", NULL, name, "is unsupported by the service");
    GPtrArray *names = g_ptr_array_new();
    ext_option_each(collect_name, names);
    tool_option_each(collect_name, names);
    g_ptr_array_sort(names, text_compare_items); /* LLVM's order differs from run to run */
    g_ptr_array_add(names, NULL);
    g_autofree char *typed = g_strconcat("-", name, NULL);
    option_refuse("unknown_option", nearest_hint_among(typed, (const char *const *)names->pdata), name,
                  "does not exist");
}

static const char *option_being_set;

static Problem *blame_option(FailureKind kind, const char *message) {
    if (kind == FAILURE_MEMORY)
        return NULL;
    return problem_in_field("invalid_value", "llvm_args",
                            "the LLVM option -%s has a value that LLVM cannot read%s%s", option_being_set,
                            message ? ": " : "", message ? message : "");
}

static void set_option(const char *name, const char *value) {
    option_being_set = name;
    FailureExcuse *before = failure_excuse_with(blame_option);
    bool is_set = ext_option_set(name, value);
    failure_excuse_with(before);
    if (!is_set)
        option_refuse_value(name, value);
}

/* A drop-in may have taken the value for its input file, and the next option must not stand in for it. */
static bool can_be_value(const Request *request, const char *word) {
    return word && !(request->drop_in && word[0] == '-' && (word[1] == '-' || g_ascii_isalpha(word[1])));
}

/* Only a plugin has options whose value follows the name directly. */
static size_t length_of_name(const char *argument, const StockTools *tools) {
    enum { LONGEST_PREFIX = 64 };
    size_t whole = strcspn(argument, "=");
    g_autofree char *name = g_strndup(argument, whole);
    ExtOption option;
    if (!symbols_have_plugins() || ext_option_find(name, &option) || tool_option_named(name, tools))
        return whole;
    for (size_t length = MIN(whole, LONGEST_PREFIX); length > 0; length--) {
        name[length] = '\0';
        if (ext_option_find(name, &option) && option.is_prefix)
            return length;
    }
    return whole;
}

/* Applies the option that `arguments` starts with, and returns how many of them it took. */
static size_t apply_argument(const Request *request, const StockTools *tools, ExtToolFlags *flags,
                             char *const *arguments) {
    const char *argument = arguments[0];
    if (argument[0] != '-')
        events_refuse(
            problem_in_field("invalid_value", "llvm_args", "'%s' in llvm_args %s", argument,
                             argument[0] == '@' ? "would read a file" : "does not start with a dash"));
    argument += argument[1] == '-' ? 2 : 1;
    g_autofree char *name = g_strndup(argument, length_of_name(argument, tools));
    const char *rest = argument + strlen(name), *value = *rest ? rest + (*rest == '=') : NULL;

    const ToolOption *of_tool = tools->runs_clang ? NULL : tool_option_named(name, tools);
    ExtOption option = {.needs_value = !of_tool || tool_option_needs_value(of_tool), .value_name = ""};
    bool known = of_tool || ext_option_find(name, &option);
    bool is_pass = !known && !value && !tools->runs_llc && !tools->runs_clang && ext_legacy_pass_exists(name);
    option.needs_value &= !is_pass;
    bool takes_next = option.needs_value && !value && can_be_value(request, arguments[1]);
    if (takes_next)
        value = arguments[1];
    /* For the drop-in of llc, the field `passes` would mean opt's. */
    if (!(request->drop_in && tools->runs_llc && g_str_equal(name, "passes")))
        refuse_if_forbidden(name, value, &option);
    if (of_tool)
        tool_option_set(of_tool, name, value, tools, flags);
    else if (is_pass)
        option_append(&flags->pass_flags, name);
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

ExtToolFlags options_apply(const Request *request, const StockTools *tools) {
    ExtToolFlags flags = tool_options_defaults();
    if (request->files.count && !sandbox_has_files() && !request->with && !request->link)
        events_refuse(problem_in_field("forbidden_option", "files",
                                       "without its sandbox, this server has files only for with and link"));
    flags.machine_passes = tools->reads_mir ? tools->passes : NULL;
    set_if_given("mcpu", request->cpu);
    set_if_given("mattr", request->features);
    for (char *const *arguments = request->llvm_args; arguments && *arguments;)
        arguments += apply_argument(request, tools, &flags, arguments);
    tool_options_check(&flags, request);
    if (!request->drop_in)
        target_id_split();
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
