#include "server/worker/compile/tool_options.h"

#include "passes/llvm_features.h"
#include "server/worker/report/events.h"

typedef enum {
    OPTION_SWITCH,    /* bool */
    OPTION_TEXT,      /* const char * */
    OPTION_LIST,      /* one item each time that it is given */
    OPTION_COMMAS,    /* items between commas */
    OPTION_CHOICE,    /* int, an index into `choices`; the value may be left out if one choice is empty */
    OPTION_NUMBER,    /* int */
    OPTION_EXTENSION, /* a list of POINT=PIPELINE */
} OptionKind;

typedef enum { ANY_JOB, NEEDS_OPT, NEEDS_LLC } OptionNeed;

struct ToolOption {
    const char *name; /* a pattern */
    size_t offset;
    OptionKind kind;
    OptionNeed need;
    const char *const *choices;
    bool (*accepts)(const char *value);
    bool is_absent; /* from this LLVM */
};

static bool is_binutils_version(const char *value) {
    return g_regex_match_simple("^(none|0*[1-9][0-9]*(\\.[0-9]+)?)$", value, G_REGEX_RAW, 0);
}

static const char *const levels[] = {"0", "1", "2", "3", NULL};
static const char *const languages[] = {"", "ir", "mir", NULL};
static const char *const pass_logs[] = {"false", "", "quiet", "verbose", NULL};
static const char *const pgo_kinds[] = {"nopgo", "pgo-instr-gen-pipeline", "pgo-instr-use-pipeline",
                                        "pgo-sample-use-pipeline", NULL};
static const char *const context_kinds[] = {"nocspgo", "cspgo-instr-gen-pipeline", "cspgo-instr-use-pipeline",
                                            NULL};
static const char *const cold_choices[] = {"default", "optsize", "minsize", "optnone", NULL};

#define OPTION(text, member, type)                                                                           \
    .name = (text), .offset = offsetof(ExtToolFlags, member), .kind = OPTION_##type
#define ONLY_IF(feature) .is_absent = !(feature)
#if OPT_PREFIXES_PROFILING_FLAGS
#define PROFILING_PREFIX "new-pm-"
#else
#define PROFILING_PREFIX ""
#endif

static const ToolOption options[] = {
    {OPTION("debug-pass-manager", pass_log, CHOICE), .choices = pass_logs},
    {OPTION("disable-simplify-libcalls", disable_simplify_libcalls, SWITCH)},
    {OPTION("disable-verify", disable_verify, SWITCH)},
    {OPTION("discard-value-names", discard_value_names, SWITCH)},
    {OPTION("pass-remarks-filter", remarks.filter, TEXT)},
    {OPTION("pass-remarks-format", remarks.format, TEXT)},
    {OPTION("pass-remarks-hotness-threshold", remarks.hotness_threshold, TEXT)},
    {OPTION("pass-remarks-output", remarks.output, TEXT)},
    {OPTION("pass-remarks-with-hotness", remarks.with_hotness, SWITCH)},
    {OPTION("print-pipeline-passes", print_pipeline_passes, SWITCH)},

    {OPTION("bugpoint-enable-legacy-pm", enable_legacy_pm, SWITCH), ONLY_IF(!OPT_HAS_ENABLE_NEW_PM)},
    {OPTION("codegen-opt-level", codegen_opt_level, CHOICE), .choices = levels},
    {OPTION("debugify-each", debugify_each, SWITCH)},
    {OPTION("debugify-export", debugify_export, TEXT), NEEDS_OPT},
    {OPTION("disable-builtin", disabled_builtins, LIST), .accepts = ext_builtin_exists},
    {OPTION("disable-debug-info-type-map", disable_debug_info_type_map, SWITCH)},
    {OPTION("disable-loop-unrolling", disable_loop_unrolling, SWITCH)},
    {OPTION("disable-pipeline-verification", disable_pipeline_verification, SWITCH), NEEDS_OPT,
     ONLY_IF(OPT_PARSES_PRINTED_PIPELINE)},
    {OPTION("enable-builtin", enabled_builtins, LIST), NEEDS_OPT, .accepts = ext_builtin_exists,
     ONLY_IF(OPT_HAS_ENABLE_BUILTIN)},
    {OPTION("enable-debugify", enable_debugify, SWITCH)},
    {OPTION("enable-loopfusion", enable_loop_fusion, SWITCH), NEEDS_OPT, ONLY_IF(HAS_LOOP_FUSION_TUNING)},
    {OPTION("enable-new-pm", enable_new_pm, SWITCH), ONLY_IF(OPT_HAS_ENABLE_NEW_PM)},
    {OPTION("module-hash", module_hash, SWITCH)},
    {OPTION("module-summary", module_summary, SWITCH)},
    {OPTION(EXTENSION_PREFIX "*", extensions, EXTENSION)},
    {OPTION("preserve-bc-uselistorder", preserve_bc_uselistorder, SWITCH)},
    {OPTION("preserve-ll-uselistorder", preserve_ll_uselistorder, SWITCH)},
    {OPTION("strip-debug", strip_debug, SWITCH)},
    {OPTION("strip-named-metadata", strip_named_metadata, SWITCH), NEEDS_OPT},
    {OPTION("thin-link-bitcode-file", thin_link_file, TEXT), NEEDS_OPT},
    {OPTION("thinlto-bc", thinlto_bc, SWITCH), NEEDS_OPT},
    {OPTION("thinlto-split-lto-unit", split_lto_unit, SWITCH), NEEDS_OPT},
    {OPTION("unified-lto", unified_lto, SWITCH), NEEDS_OPT, ONLY_IF(HAS_UNIFIED_LTO)},
    {OPTION("verify-debuginfo-preserve", checks_debug_info, SWITCH), NEEDS_OPT,
     ONLY_IF(OPT_CHECKS_ORIGINAL_DEBUG_INFO)},
    {OPTION("verify-di-preserve-export", debug_info_export, TEXT), NEEDS_OPT,
     ONLY_IF(OPT_CHECKS_ORIGINAL_DEBUG_INFO)},
    {OPTION("verify-each-debuginfo-preserve", checks_debug_info_each, SWITCH), NEEDS_OPT,
     ONLY_IF(OPT_CHECKS_ORIGINAL_DEBUG_INFO)},

    {OPTION("cs-profilegen-file", profile.context_file, TEXT), NEEDS_OPT},
    {OPTION("cspgo-kind", profile.context_kind, CHOICE), NEEDS_OPT, .choices = context_kinds},
    {OPTION(PROFILING_PREFIX "debug-info-for-profiling", profile.adds_debug_info, SWITCH), NEEDS_OPT},
    {OPTION("memory-profile-file", profile.memory_file, TEXT), NEEDS_OPT, ONLY_IF(HAS_MEMORY_PROFILES)},
    {OPTION("pgo-cold-func-opt", profile.cold_functions, CHOICE), NEEDS_OPT, .choices = cold_choices,
     ONLY_IF(HAS_COLD_FUNCTION_CHOICE)},
    {OPTION("pgo-kind", profile.kind, CHOICE), NEEDS_OPT, .choices = pgo_kinds},
    {OPTION("profile-file", profile.file, TEXT), NEEDS_OPT},
    {OPTION("profile-remapping-file", profile.remapping_file, TEXT), NEEDS_OPT},
    {OPTION(PROFILING_PREFIX "pseudo-probe-for-profiling", profile.adds_probes, SWITCH), NEEDS_OPT},

    {OPTION("I", include_folders, LIST), NEEDS_LLC},
    {OPTION("M", printer_options, LIST), ONLY_IF(LLC_HAS_PRINTER_OPTIONS)},
    {OPTION("asm-verbose", asm_verbose, SWITCH)},
    {OPTION("binutils-version", binutils_version, TEXT), .accepts = is_binutils_version},
    {OPTION("dwarf-directory", dwarf_directory, SWITCH)},
    {OPTION("enable-new-pm", llc_enable_new_pm, SWITCH), NEEDS_LLC, ONLY_IF(LLC_HAS_NEW_PASS_MANAGER)},
    {OPTION("output-asm-variant", output_asm_variant, NUMBER), ONLY_IF(LLC_HAS_PRINTER_OPTIONS)},
    {OPTION("passes", machine_passes, TEXT), NEEDS_LLC, ONLY_IF(LLC_HAS_NEW_PASS_MANAGER)},
    {OPTION("pgo-kind", profile.kind, CHOICE), NEEDS_LLC, .choices = pgo_kinds, ONLY_IF(LLC_HAS_PGO_KIND)},
    {OPTION("preserve-as-comments", preserve_as_comments, SWITCH)},
    {OPTION("run-pass", run_passes, COMMAS), NEEDS_LLC},
    {OPTION("show-mc-encoding", show_mc_encoding, SWITCH)},
    {OPTION("split-dwarf-file", split_dwarf_file, TEXT), NEEDS_LLC},
    {OPTION("split-dwarf-output", split_dwarf_output, TEXT), NEEDS_LLC},
    {OPTION("x", language, CHOICE), .choices = languages},
};

ExtToolFlags tool_options_defaults(void) {
    return (ExtToolFlags){.asm_verbose = true,
                          .preserve_as_comments = true,
                          .preserve_bc_uselistorder = true,
                          .binutils_version = "",
                          .enable_new_pm = true,
                          .dwarf_directory = true,
                          .output_asm_variant = -1,
                          .remarks = {.filter = "", .format = "yaml", .hotness_threshold = "0"}};
}

static bool is_read(const ToolOption *option, const StockTools *tools) {
    return option->need == ANY_JOB || (option->need == NEEDS_OPT ? tools->runs_opt : tools->runs_llc);
}

const ToolOption *tool_option_named(const char *name, const StockTools *tools) {
    const ToolOption *unread = NULL;
    for (const ToolOption *option = options; option < options + G_N_ELEMENTS(options); option++) {
        if (option->is_absent || *option->name != *name || !g_pattern_match_simple(option->name, name))
            continue;
        if (is_read(option, tools))
            return option;
        unread = option;
    }
    return unread;
}

void tool_option_each(ExtNameVisitor *visit, void *user) {
    for (const ToolOption *option = options; option < options + G_N_ELEMENTS(options); option++)
        if (!option->is_absent && option->kind != OPTION_EXTENSION)
            visit(user, option->name);
}

bool tool_option_needs_value(const ToolOption *option) {
    return option->kind != OPTION_SWITCH && option->choices != pass_logs;
}

void option_refuse(const char *code, char *hint, const char *name, const char *complaint) {
    events_refuse(problem_with_hint(
        problem_in_field(code, "llvm_args", "the LLVM option -%s %s", name, complaint), hint));
}

void option_refuse_value(const char *name, const char *value) {
    g_autofree char *complaint =
        value ? g_strdup_printf("does not take the value '%s'", value) : g_strdup("needs a value");
    option_refuse("invalid_value", NULL, name, complaint);
}

void option_append(char ***list, const char *item) {
    size_t count = *list ? g_strv_length(*list) : 0;
    *list = g_renew(char *, *list, count + 2);
    (*list)[count] = g_strdup(item);
    (*list)[count + 1] = NULL;
}

static bool means_on(const char *value) {
    return g_strv_contains((const char *[]){"", "1", "true", "True", "TRUE", NULL}, value);
}

static bool means_off(const char *value) {
    return g_strv_contains((const char *[]){"0", "false", "False", "FALSE", NULL}, value);
}

static bool choose(const ToolOption *option, const char *value, int *index) {
    if (option->choices == pass_logs)
        value = means_on(value) ? "" : means_off(value) ? "false" : value;
    for (*index = 0; option->choices[*index]; ++*index)
        if (g_str_equal(option->choices[*index], value))
            return true;
    return false;
}

static void append_each(char ***list, const char *items) {
    g_auto(GStrv) parts = g_strsplit(items, ",", -1);
    for (char **part = parts; *part; part++)
        option_append(list, *part);
}

static bool store(const ToolOption *option, const char *name, const char *value, void *member) {
    guint64 number = 0;
    g_autofree char *extension = NULL;
    switch (option->kind) {
    case OPTION_SWITCH:
        *(bool *)member = means_on(value);
        return means_on(value) || means_off(value);
    case OPTION_TEXT:
        *(const char **)member = g_strdup(value);
        return true;
    case OPTION_LIST:
        option_append(member, value);
        return true;
    case OPTION_COMMAS:
        append_each(member, value);
        return true;
    case OPTION_CHOICE:
        return choose(option, value, member);
    case OPTION_NUMBER:
        if (!g_ascii_string_to_unsigned(value, 10, 0, G_MAXINT, &number, NULL))
            return false;
        *(int *)member = (int)number;
        return true;
    case OPTION_EXTENSION:
        option_append(member, extension = g_strconcat(name + strlen(EXTENSION_PREFIX), "=", value, NULL));
        return true;
    }
    return false;
}

void tool_option_set(const ToolOption *option, const char *name, const char *value, const StockTools *tools,
                     ExtToolFlags *flags) {
    if (!is_read(option, tools) && option->need == NEEDS_OPT)
        option_refuse("invalid_value", g_strdup("give passes, such as default<O2>"), name,
                      "belongs to opt, which this request does not run");
    if (!is_read(option, tools))
        option_refuse("invalid_value", g_strdup("emit asm or obj"), name,
                      "belongs to llc, which this request does not run");
    if ((!value && tool_option_needs_value(option)) ||
        (value && option->accepts && !option->accepts(value)) ||
        !store(option, name, value ? value : "", (char *)flags + option->offset))
        option_refuse_value(name, value);
    flags->dwarf_directory_given |= g_str_equal(name, "dwarf-directory");
}

static void refuse_if(bool is_wrong, const char *name, const char *complaint) {
    if (is_wrong)
        option_refuse("invalid_value", NULL, name, complaint);
}

void tool_options_check(const ExtToolFlags *flags, const Request *request) {
    const ExtProfileFlags *profile = &flags->profile;
    refuse_if(profile->context_kind &&
                  (profile->kind == EXT_PGO_GENERATE || profile->kind == EXT_PGO_USE_SAMPLES),
              "cspgo-kind", "does not go with that -pgo-kind");
    refuse_if(profile->context_kind == EXT_PGO_GENERATE && !profile->context_file, "cspgo-kind",
              "needs -cs-profilegen-file");
    refuse_if(profile->context_kind == EXT_PGO_USE && profile->kind != EXT_PGO_USE, "cspgo-kind",
              "needs -pgo-kind=pgo-instr-use-pipeline");
    if (request->drop_in)
        return; /* the tools pass over the rest in silence */
    refuse_if(profile->kind >= EXT_PGO_USE && !profile->file && request->passes, "pgo-kind",
              "needs -profile-file");
    refuse_if(profile->file && !profile->kind, "profile-file", "needs -pgo-kind");
    refuse_if(flags->thinlto_bc && request->emit != EMIT_BITCODE, "thinlto-bc", "needs emit=bitcode");
    refuse_if(flags->thin_link_file && !flags->thinlto_bc, "thin-link-bitcode-file", "needs -thinlto-bc");
    refuse_if(flags->split_dwarf_output && request->emit != EMIT_OBJ, "split-dwarf-output", "needs emit=obj");
}
