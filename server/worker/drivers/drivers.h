/* What opt and llc do around LLVM's libraries, which can only be written in C++. As with the bindings,
 * nothing here needs freeing. */
#pragma once

#include "server/worker/ext/ext.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The options that opt and llc declare themselves, which LLVM's libraries therefore do not know. */
typedef struct {
    bool disable_verify, disable_simplify_libcalls, discard_value_names, pass_remarks_with_hotness;
    bool disable_debug_info_type_map, disable_loop_unrolling, debug_pass_manager, strip_debug;
    bool preserve_bc_uselistorder, preserve_ll_uselistorder, module_summary, module_hash;
    bool print_pipeline_passes; /* opt reads this one, though a library declares it */
    bool asm_verbose, show_mc_encoding, preserve_as_comments;
    const char *binutils_version;
    bool enable_debugify, debugify_each, enable_new_pm, enable_legacy_pm;
    bool dwarf_directory, dwarf_directory_given;
    unsigned codegen_opt_level; /* of opt's machine */
    int output_asm_variant;     /* negative for the target's own */
    /* Lists that end in NULL, or NULL. An extension is POINT=PIPELINE, as it follows -passes-ep-. */
    char **pass_flags, **extensions, **disabled_builtins, **printer_options;
} ExtToolFlags;

/* ---- Code generation (codegen.cpp) ---- */

/* A machine as the code generation flags describe it: llc's with `llc_flags`, and opt's with NULL. */
LLVMTargetMachineRef ext_machine_create(LLVMTargetRef target, const char *triple, LLVMCodeGenOptLevel level,
                                        const ExtToolFlags *llc_flags);

typedef struct ExtCodegen ExtCodegen;

/* llc's pipeline, for one run. Of the module it reads only the triple and the code model. NULL if the target
 * cannot write that type of file. */
ExtCodegen *ext_codegen_create(LLVMTargetMachineRef machine, LLVMModuleRef module, LLVMCodeGenFileType type,
                               const ExtToolFlags *flags);

/* A NUL follows the output. */
ExtBytes ext_codegen_run(ExtCodegen *generator, LLVMModuleRef module);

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

/* These run what was parsed, and give its text with every default<...> spelled out. */
void ext_pipeline_run(ExtPipeline *pipeline);
const char *ext_pipeline_expand(ExtPipeline *pipeline);

ExtBytes ext_pipeline_print_module(ExtPipeline *pipeline);
ExtBytes ext_pipeline_write_bitcode(ExtPipeline *pipeline);

/* What opt -print-passes prints. */
const char *ext_pass_listing(void);

/* ---- The legacy pass manager (legacy_passes.cpp) ---- */

bool ext_legacy_pass_exists(const char *name);

/* Runs `flags->pass_flags`, and then opt's verifier and writer. `machine` may be NULL. */
typedef enum { EXT_WRITE_NOTHING, EXT_WRITE_TEXT, EXT_WRITE_BITCODE } ExtWriter;
ExtBytes ext_legacy_run(LLVMModuleRef module, LLVMTargetMachineRef machine, const ExtToolFlags *flags,
                        bool verify_each, ExtWriter writer);

#ifdef __cplusplus
}
#endif
