/* What opt and llc do around LLVM's libraries, which can only be written in C++. As with the bindings,
 * nothing here needs freeing. */
#pragma once

#include "server/worker/ext/ext.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { EXT_PGO_NONE, EXT_PGO_GENERATE, EXT_PGO_USE, EXT_PGO_USE_SAMPLES } ExtPgoKind;
typedef enum { EXT_LOG_NOTHING, EXT_LOG_PASSES, EXT_LOG_QUIETLY, EXT_LOG_VERBOSELY } ExtPassLog;

typedef struct {
    int kind, context_kind; /* ExtPgoKind */
    int cold_functions;     /* in the order of LLVM's ColdFuncOpt */
    const char *file, *context_file, *remapping_file, *memory_file;
    bool adds_debug_info, adds_probes;
} ExtProfileFlags;

/* The options that opt and llc declare themselves, which LLVM's libraries therefore do not know. A text that
 * was not given is NULL, unless the option has a default. */
typedef struct {
    bool disable_verify, disable_simplify_libcalls, discard_value_names;
    bool disable_debug_info_type_map, disable_loop_unrolling, enable_loop_fusion;
    bool strip_debug, strip_named_metadata;
    bool preserve_bc_uselistorder, preserve_ll_uselistorder, module_summary, module_hash;
    bool thinlto_bc, split_lto_unit, unified_lto;
    bool print_pipeline_passes; /* opt reads this one, though a library declares it */
    bool disable_pipeline_verification;
    bool asm_verbose, show_mc_encoding, preserve_as_comments;
    bool enable_debugify, debugify_each, checks_debug_info, checks_debug_info_each;
    bool enable_new_pm, enable_legacy_pm, llc_enable_new_pm;
    bool dwarf_directory, dwarf_directory_given;
    int pass_log;           /* ExtPassLog */
    int codegen_opt_level;  /* of opt's machine */
    int output_asm_variant; /* negative for the target's own */
    int language;           /* only checked here; stock_tools.h reads it */
    const char *binutils_version, *machine_passes;
    const char *split_dwarf_file, *split_dwarf_output, *thin_link_file, *debugify_export, *debug_info_export;
    ExtRemarkOptions remarks;
    ExtProfileFlags profile;
    /* Lists that end in NULL, or NULL. An extension is POINT=PIPELINE, as it follows -passes-ep-. */
    char **pass_flags, **extensions, **disabled_builtins, **enabled_builtins, **printer_options;
    char **include_folders, **run_passes;
} ExtToolFlags;

/* ---- Code generation (codegen.cpp, machine_pipeline.cpp) ---- */

/* A machine as the code generation flags describe it: llc's with `llc_flags`, and opt's with NULL. */
LLVMTargetMachineRef ext_machine_create(LLVMTargetRef target, const char *triple, LLVMCodeGenOptLevel level,
                                        const ExtToolFlags *llc_flags);

typedef struct ExtMir ExtMir;

/* Reads the IR at the head of a MIR file; its functions follow in ext_codegen_read_mir. NULL once the
 * context's handler has heard of an error. */
ExtMir *ext_mir_parse(LLVMContextRef context, ExtBytes input, const char *name,
                      ExtLayoutChooser *choose_layout, void *user, LLVMModuleRef *module);

typedef struct {
    LLVMTargetMachineRef machine;
    LLVMModuleRef module; /* only its triple and code model are read */
    LLVMCodeGenFileType type;
    const ExtToolFlags *flags;
    bool verify_each;
} ExtCodegenOrder;

typedef struct ExtCodegen ExtCodegen;

/* llc's pipeline, for one run; or, with -run-pass or -passes, those passes and a printer of MIR. NULL, with
 * `fault`, if there can be none. The fault is NULL too if the target cannot write that type of file. */
ExtCodegen *ext_codegen_create(const ExtCodegenOrder *order, const char **fault);

/* The text of a pipeline for the new pass manager. */
const char *ext_codegen_expand(ExtCodegen *generator);

/* On false, the context's handler has heard why. */
bool ext_codegen_read_mir(ExtCodegen *generator, LLVMModuleRef module, ExtMir *mir);

/* A NUL follows the output. */
ExtBytes ext_codegen_run(ExtCodegen *generator, LLVMModuleRef module);

/* Whether an option such as -stop-after ends the pipeline early, so that it prints MIR. */
bool ext_codegen_stops_early(void);

/* ---- Pipelines (pipeline.cpp) ---- */

typedef struct ExtPipeline ExtPipeline;

/* A pass builder and analyses, set up as opt does. `machine` may be NULL. */
ExtPipeline *ext_pipeline_create(LLVMModuleRef module, LLVMTargetMachineRef machine,
                                 const ExtToolFlags *flags, bool verify_each);

/* A pass written in C. It runs on optnone functions too. */
typedef struct {
    const char *name;
    bool is_function_pass;
    const void *definition;
    /* Called for each mention in a pipeline, with the text between < and >. */
    const void *(*instantiate)(const void *definition, const char *parameters);
    /* `function` is NULL for a module pass. Returns whether the IR changed. */
    bool (*run)(const void *instance, LLVMModuleRef module, LLVMValueRef function);
} ExtPass;

void ext_pipeline_add_pass(ExtPipeline *pipeline, const ExtPass *pass);

/* These return NULL, or what is wrong with the text. The analyses must be chosen first. */
const char *ext_pipeline_choose_alias_analyses(ExtPipeline *pipeline, const char *text);
const char *ext_pipeline_parse(ExtPipeline *pipeline, const char *text);
const char *ext_pipeline_run_on_function(ExtPipeline *pipeline, LLVMValueRef function, const char *text);

/* Adds passes at a point of the default pipelines, such as "peephole". NULL, or what is wrong. */
const char *ext_pipeline_extend(ExtPipeline *pipeline, const char *point, const char *text);

typedef enum { EXT_WRITE_NOTHING, EXT_WRITE_TEXT, EXT_WRITE_BITCODE } ExtWriter;

/* These add what opt puts around the passes for -enable-debugify and -verify-debuginfo-preserve. */
void ext_pipeline_start_debug_checks(ExtPipeline *pipeline);
void ext_pipeline_end_debug_checks(ExtPipeline *pipeline);

/* Makes the writer the last pass, as it is in opt. ext_pipeline_run then gives its output. */
void ext_pipeline_add_writer(ExtPipeline *pipeline, ExtWriter writer);

/* These run what was parsed, and give its text with every default<...> spelled out. */
ExtBytes ext_pipeline_run(ExtPipeline *pipeline);
const char *ext_pipeline_expand(ExtPipeline *pipeline);

/* Runs a writer by itself. */
ExtBytes ext_pipeline_write(ExtPipeline *pipeline, ExtWriter writer);

/* What opt -print-passes prints. */
const char *ext_pass_listing(void);

/* ---- Pass plugins (plugins.cpp) ---- */

typedef struct ExtPlugin ExtPlugin;

/* NULL, with `fault`, if the library is no plugin for this LLVM. */
ExtPlugin *ext_plugin_add(const char *path, const char **fault);
const char *ext_plugin_name(const ExtPlugin *plugin);
const char *ext_plugin_version(const ExtPlugin *plugin);

/* The classes that a pipeline stands for with this plugin alone, or with none for NULL. NULL if it does not
 * parse. */
const char *ext_plugin_expand(ExtPlugin *plugin, const char *text);

/* Before the alias analyses are chosen. */
void ext_pipeline_add_plugins(ExtPipeline *pipeline);
void ext_pipeline_name_class(ExtPipeline *pipeline, const char *pass_class, const char *name);
void ext_pipeline_destroy_passes(ExtPipeline *pipeline);

/* Whether a plugin has written the output in the code generator's stead. */
bool ext_plugins_generate_code(const ExtCodegenOrder *order, ExtBytes *output);

/* ---- The legacy pass manager (legacy_passes.cpp) ---- */

bool ext_legacy_pass_exists(const char *name);

/* Runs `flags->pass_flags`, and then opt's verifier and writer. `machine` may be NULL. */
ExtBytes ext_legacy_run(LLVMModuleRef module, LLVMTargetMachineRef machine, const ExtToolFlags *flags,
                        bool verify_each, ExtWriter writer);

#ifdef __cplusplus
}
#endif
