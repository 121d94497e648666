/* What LLVM-C lacks, as C functions. These are bindings: irmill's decisions are made by their callers.
 *
 * A job process exits without clean-up, so nothing here needs freeing. Returned strings stay valid until
 * then; strings passed to a callback last for that call. */
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *bytes;
    size_t size;
} ExtBytes;

typedef void ExtNameVisitor(void *user, const char *name);

/* ---- The process (process.cpp) ---- */

/* Registers every target, pass and code generation flag. */
void ext_initialize(void);

/* Neither handler may return. */
void ext_on_failure(void (*fatal_error)(const char *reason), void (*out_of_memory)(void));

/* Takes over the fatal errors after which the tools exit rather than abort. It may not return. */
void ext_on_usage_error(void (*handler)(const char *reason));

/* Writes what LLVM holds back until it shuts down. */
void ext_flush(void);

/* Hands the demangled name to `sink` in pieces, without using the heap. False if it is no C++ name. */
bool ext_demangle(const char *symbol, void (*sink)(const char *piece, size_t size, void *user), void *user);

/* ---- LLVM's registered options (options.cpp) ---- */

typedef struct {
    bool needs_value;
    const char *value_name; /* as in its help, such as "filename" */
    bool is_prefix;         /* its value may follow without a sign, as in -K7 */
} ExtOption;

bool ext_option_find(const char *name, ExtOption *option);

/* `value` may be NULL. On false, the reason is on stderr. The last value of an option wins. */
bool ext_option_set(const char *name, const char *value);
bool ext_option_is_true(const char *name); /* of an option that is a bool, or that this LLVM lacks */
void ext_option_each(ExtNameVisitor *visit, void *user);

/* The values of -mcpu and -mattr, however they were set. */
const char *ext_option_cpu(void);
const char *ext_option_features(void);

/* Gives an option its default again. */
void ext_option_reset(const char *name);

/* ---- Diagnostics (diagnostics.cpp) ---- */

/* What is not known is NULL or 0. Lines and columns count from 1. */
typedef struct {
    LLVMDiagnosticSeverity severity;
    const char *message, *file, *function, *pass, *remark_kind;
    unsigned line, column;
    const char *printed; /* all of it, as LLVM would write it to stderr */
    const char *remark_name;
    const char *const *arguments; /* of a remark: keys and values in turn, and then NULL */
} ExtDiagnostic;

typedef void ExtDiagnosticHandler(const ExtDiagnostic *diagnostic);

typedef struct {
    bool discards_value_names, uniques_debug_types;
} ExtContextOptions;

/* The handler gets the remarks that `remarks` (may be NULL) or -pass-remarks* select, and all else.
 * Returns NULL, or what is wrong with the regular expression. */
const char *ext_context_configure(LLVMContextRef context, ExtContextOptions options, const char *remarks,
                                  ExtDiagnosticHandler *handler);

/* Passes on the arguments of one pass's analysis remarks, which does not make them diagnostics. */
typedef void ExtRemarkWatcher(const char *function, const char *key, const char *value);
void ext_context_watch_remarks(LLVMContextRef context, const char *pass, ExtRemarkWatcher *watcher);

/* ---- Files of remarks (remarks.cpp) ---- */

/* The values of the -pass-remarks-* options. Only `output` may be NULL. */
typedef struct {
    const char *output, *filter, *format, *hotness_threshold;
    bool with_hotness;
} ExtRemarkOptions;

/* All contexts of a job write to one file, which ext_flush ends. NULL, or what is wrong. */
const char *ext_context_save_remarks(LLVMContextRef context, const ExtRemarkOptions *options);

/* ---- Modules (module.cpp) ---- */

/* Given what the module states, returns the layout to parse it with, or NULL to keep its own. */
typedef const char *ExtLayoutChooser(void *user, const char *triple, const char *layout);

/* Text or bitcode; text must be followed by a NUL. NULL, with `error`, on failure. From LLVM 19 on, debug
 * info is left for ext_module_upgrade_debug_info, because the parser would abort on an invalid module. */
LLVMModuleRef ext_module_parse(LLVMContextRef context, ExtBytes input, const char *name,
                               ExtLayoutChooser *choose_layout, void *user, ExtDiagnostic *error);

/* Whether LLVM's own parser would verify the module, to find invalid debug info. */
bool ext_module_awaits_verifier(LLVMModuleRef module);

/* Drops debug info that is outdated or invalid, with a warning. */
void ext_module_upgrade_debug_info(LLVMModuleRef module);

/* These return NULL or the verifier's complaints. With `broken_debug_info`, such faults alone only set it. */
const char *ext_module_verify(LLVMModuleRef module, bool *broken_debug_info);
const char *ext_function_verify(LLVMValueRef function);

void ext_module_strip_named_metadata(LLVMModuleRef module);

/* NULL, or why this is no data layout. */
const char *ext_layout_fault(const char *layout);

/* Whether the call has the flag afn. */
bool ext_call_may_approximate(LLVMValueRef call);

/* Whether LLVM knows a library function of this name. */
bool ext_builtin_exists(const char *name);

/* Writes the code generation flags into the functions' attributes, -mcpu and -mattr only `with_cpu`. */
void ext_module_apply_flags(LLVMModuleRef module, bool with_cpu);

/* ---- The counter of names (name_counter.cpp) ----
 *
 * A module numbers clashing names (.str.1, str.2) with one counter. Its text and bitcode lose that, and the
 * numbers reach the symbol table. So a front end may embed two empty offload objects as its last act: the
 * second one's name shows the counter. */

/* Winds the counter on to there, and removes both. False if the module has no such markers. */
bool ext_name_counter_resume(LLVMModuleRef module);

/* Uses up the next number, and returns it. The first is 1. */
unsigned ext_name_counter_advance(LLVMModuleRef module);

/* ---- Linking (linking.cpp, lld.cpp) ---- */

/* Such as "LLVM15.0.7"; empty for very old bitcode, and NULL for what is none. */
const char *ext_bitcode_producer(ExtBytes bitcode);

/* Links what `module` uses of a library, as if that had the module's target and no module flags.
 * NULL, or what went wrong. */
const char *ext_module_link_needed(LLVMModuleRef module, ExtBytes bitcode, const char *name);

typedef struct ExtLinker ExtLinker;
typedef enum { EXT_LINK_ALL, EXT_LINK_NEEDED } ExtLinkMode;

ExtLinker *ext_linker_create(LLVMModuleRef destination);

/* Takes `source`. On false, the context's handler has heard why. */
bool ext_linker_add(ExtLinker *linker, LLVMModuleRef source, ExtLinkMode mode);

/* With the order of uses, as llvm-link writes it. */
ExtBytes ext_module_write_bitcode(LLVMModuleRef module);

/* Integer module flags. One that is absent reads as 0. */
unsigned ext_module_flag(LLVMModuleRef module, const char *name);
void ext_module_set_flag(LLVMModuleRef module, const char *name, unsigned value);

/* Replaces a key of a function in !nvvm.annotations. A value of 0 only removes it. */
void ext_function_set_annotation(LLVMValueRef function, const char *key, uint32_t value);

/* Uses by constants that nothing uses do not count. */
bool ext_global_is_used(LLVMValueRef global);

extern const bool ext_has_lld;

/* ld.lld -shared --no-undefined, or ld.lld -r, in memory. NULL, or lld's messages. It resets LLVM's options.
 */
typedef enum { EXT_LINK_SHARED, EXT_LINK_RELOCATABLE } ExtLinkKind;
const char *ext_link_objects(const ExtBytes *objects, size_t count, ExtLinkKind kind, ExtBytes *linked);

/* ---- HSA metadata (amdgpu_metadata.cpp) ---- */

/* Visits each kernel's numbers, such as ".vgpr_count", in an AMDGPU object or assembly. */
typedef void ExtKernelFactVisitor(void *user, const char *kernel, const char *key, uint64_t value);
void ext_amdgpu_each_fact(ExtBytes output, bool is_object, ExtKernelFactVisitor *visit, void *user);

/* ---- Debug records (debug_records.cpp) ---- */

/* Copies the records in front of one instruction to another that is in a block. LLVM 14 has none. */
void ext_debug_records_copy(LLVMValueRef to, LLVMValueRef from);

/* Replaces each value that the instruction's records name, or that it names as a debug intrinsic. */
typedef LLVMValueRef ExtValueMap(void *user, LLVMValueRef value);
void ext_debug_values_map(LLVMValueRef instruction, ExtValueMap *map, void *user);

/* ---- Targets (target.cpp) ---- */

const char *ext_triple_normalize(const char *triple);

typedef enum { EXT_ARCH_ABSENT, EXT_ARCH_UNRECOGNIZED, EXT_ARCH_KNOWN } ExtArch;
ExtArch ext_triple_arch(const char *triple);

/* From LLVM 22 on, the layout that follows from the triple and -target-abi alone. NULL if there is none. */
const char *ext_triple_layout(const char *triple);

/* Finds the target by `*triple`, or by `arch` or -march, which then correct the triple. `arch` may be NULL.
 * NULL, with `error`, if there is none. */
LLVMTargetRef ext_target_find(const char *arch, const char **triple, const char **error);

bool ext_target_has_cpu(LLVMTargetRef target, const char *triple, const char *cpu);
void ext_target_each_cpu(LLVMTargetRef target, const char *triple, ExtNameVisitor *visit, void *user);
void ext_target_each_feature(LLVMTargetRef target, const char *triple, ExtNameVisitor *visit, void *user);

/* Whether the CPU has this feature by itself. False if either is unknown. */
bool ext_cpu_has_feature(const char *triple, const char *cpu, const char *feature);

/* 9010 for gfx90a, 8003 for fiji, and 0 for what is no AMD GPU. */
unsigned ext_amdgpu_isa_version(const char *cpu);

const char *ext_machine_layout(LLVMTargetMachineRef machine);

/* ---- Skipping passes (pass_gate.cpp) ---- */

/* Is asked before each run of a pass that -opt-bisect-limit could skip. `subject` is such as "function (f)".
 */
typedef bool ExtPassGate(const char *pass, const char *subject);
void ext_context_gate_passes(LLVMContextRef context, ExtPassGate *may_run);

/* The name that -run-pass takes for a legacy pass with this description, or NULL. */
const char *ext_pass_argument(const char *description);

/* ---- The pass that is running (running_pass.cpp) ---- */

typedef struct {
    char pass[128], function[512]; /* empty when there is none */
} ExtRunningPass;

/* Avoids the heap, for use in a signal handler. */
void ext_running_pass(ExtRunningPass *running);

/* Whether the legacy pass manager is at work, or clang says that it generates code. It avoids the heap too.
 */
bool ext_is_generating_code(void);

#ifdef __cplusplus
}
#endif
