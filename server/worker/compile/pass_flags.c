#include "server/worker/compile/pass_flags.h"

#include "passes/llvm_compat.h"
#include "server/worker/report/events.h"

/* One of these passes makes opt use the legacy manager for all. The lists serve every LLVM, since a name
 * counts only where that LLVM has such a pass. */
static const char *const target_prefixes[] = {
    "aarch64", "amdgcn", "amdgpu", "arm",   "avr", "bpf",     "dxil",   "gcn",  "hexagon", "lanai", "mips",
    "nvptx",   "nvvm",   "ppc",    "riscv", "si",  "systemz", "thumb2", "wasm", "x86",     "xcore", NULL};

static const char *const legacy_only[] = {
#if OPT_HAS_ENABLE_NEW_PM
    "hardware-loops",
#endif
#if OPT_TRANSLATES_PASS_FLAGS
    "type-promotion",
#endif
#if OPT_RUNS_LEGACY_CFG_PASSES
    "fix-irreducible",
    "structurizecfg",
#endif
#if OPT_RUNS_LEGACY_SCALARIZER
    "scalarizer",
#endif
    "atomic-expand",
    "callbrprepare",
    "codegenprepare",
    "cost-model",
    "expand-fp",
    "expand-ir-insts",
    "expand-large-div-rem",
    "expand-large-fp-convert",
    "expand-memcmp",
    "expand-reductions",
    "expandmemcmp",
    "expandvp",
    "generic-to-nvvm",
    "global-merge",
    "indirectbr-expand",
    "interleaved-access",
    "interleaved-load-combine",
    "jmc-instrumenter",
    "loop-reduce",
    "lower-amx-intrinsics",
    "lower-amx-type",
    "mve-tail-predication",
    "pre-amx-config",
    "pre-isel-intrinsic-lowering",
    "replace-with-veclib",
    "safe-stack",
    "select-optimize",
    "unreachableblockelim",
    "verify-safepoint-ir",
    NULL};

/* The targets' passes that have moved to the new manager. */
static const char *const moved[] = {"amdgpu-always-inline",
                                    "amdgpu-image-intrinsic-opt",
                                    "amdgpu-lower-kernel-attributes",
                                    "amdgpu-printf-runtime-binding",
                                    "amdgpu-promote-alloca",
                                    "amdgpu-promote-alloca-to-vector",
                                    "amdgpu-propagate-attributes-early",
                                    "amdgpu-propagate-attributes-late",
                                    "amdgpu-simplifylib",
                                    "amdgpu-unify-metadata",
                                    "amdgpu-usenative",
                                    "nvvm-intr-range",
                                    "nvvm-reflect",
                                    NULL};

static const char *const new_spellings[][2] = {
    {"early-cse-memssa", "early-cse<memssa>"},
    {"loop-extract-single", "loop-extract<single>"},
    {"lower-matrix-intrinsics-minimal", "lower-matrix-intrinsics<minimal>"},
    {"post-inline-ee-instrument", "ee-instrument<post-inline>"},
};

static bool needs_legacy_manager(const char *pass) {
    g_autofree char *prefix = g_strndup(pass, strcspn(pass, "-"));
    return (g_strv_contains(target_prefixes, prefix) && !g_strv_contains(moved, pass)) ||
           g_strv_contains(legacy_only, pass) || g_str_has_suffix(pass, "-eh-prepare") ||
           g_str_has_suffix(pass, "ehprepare");
}

static void refuse_with_legacy_manager(bool is_given, const char *what) {
    if (is_given)
        events_refuse(problem_in_field("invalid_value", "llvm_args",
                                       "%s does not work with the legacy pass manager", what));
}

bool pass_flags_choose_legacy_manager(const Request *request, const ExtToolFlags *flags) {
    bool is_legacy = flags->enable_legacy_pm || !flags->enable_new_pm;
    for (char **pass = flags->pass_flags; pass && *pass; pass++)
        is_legacy |= needs_legacy_manager(*pass);
    if (flags->pass_flags && request->passes)
        events_refuse(problem_in_field("invalid_value", "llvm_args",
                                       "the pass flag -%s cannot be combined with a pipeline",
                                       flags->pass_flags[0]));
    if (flags->pass_flags && !is_legacy && !OPT_TRANSLATES_PASS_FLAGS)
        events_end_in_error(NULL,
                            "The `opt -passname` syntax for the new pass manager is not supported, please "
                            "use `opt -passes=%s`",
                            flags->pass_flags[0]);
    if (!is_legacy)
        return false;
    refuse_with_legacy_manager(request->passes, "a pipeline");
    refuse_with_legacy_manager(request->trace, "a trace");
    refuse_with_legacy_manager(emit_runs_codegen(request->emit), "code generation");
    refuse_with_legacy_manager(flags->module_summary, "-module-summary");
    refuse_with_legacy_manager(flags->module_hash, "-module-hash");
    refuse_with_legacy_manager(flags->thinlto_bc, "-thinlto-bc");
    refuse_with_legacy_manager(flags->debugify_export, "-debugify-export");
    refuse_with_legacy_manager(flags->checks_debug_info || flags->checks_debug_info_each,
                               "a check of debug info");
    refuse_with_legacy_manager(flags->profile.kind || flags->profile.context_kind, "a profile");
    return true;
}

const char *pass_flags_alias_analyses(const ExtToolFlags *flags) {
    GString *analyses = g_string_new("basic-aa");
    for (char **pass = flags->pass_flags; *pass; pass++)
        if (g_str_has_suffix(*pass, "-aa") || strcmp(*pass, "tbaa") == 0)
            g_string_append_printf(analyses, ",%s", *pass);
    return g_string_free(analyses, false);
}

static const char *new_spelling(const char *pass) {
    for (size_t i = 0; i < G_N_ELEMENTS(new_spellings); i++)
        if (strcmp(new_spellings[i][0], pass) == 0)
            return new_spellings[i][1];
    return pass;
}

void pass_flags_translate(const ExtToolFlags *flags, ExtPipeline *pipeline) {
    for (char **pass = flags->pass_flags; pass && *pass; pass++) {
        g_autofree char *as_analysis = g_strdup_printf("require<%s>", *pass);
        bool is_analysis = !ext_pipeline_parse(pipeline, as_analysis);
        const char *fault = is_analysis ? NULL : ext_pipeline_parse(pipeline, new_spelling(*pass));
        if (fault)
            events_end_in_error(NULL, "%s", fault);
    }
}
