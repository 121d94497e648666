/* Where the versions of LLVM differ, by name. No other file compares versions, which `make lint` checks. */
#pragma once

#include <llvm/Config/llvm-config.h>

#define IS_THIS_LLVM(major) ((major) == LLVM_VERSION_MAJOR)
#define IS_LATER_LLVM(major) ((major) > LLVM_VERSION_MAJOR)

/* ---- What opt does ---- */

/* Whether opt gives a module that has a triple and no data layout the layout of that target. */
#define OPT_INFERS_DATA_LAYOUT (LLVM_VERSION_MAJOR >= 18)

/* Whether it then asks the triple rather than a machine, so that -march and -nvptx-short-ptr have no say. */
#define OPT_TAKES_LAYOUT_FROM_TRIPLE (LLVM_VERSION_MAJOR >= 22)

/* Whether opt starts its pipeline with the verifier. */
#define OPT_VERIFIES_IN_PIPELINE (LLVM_VERSION_MAJOR < 16)

/* Whether opt gives old pass flags to the new pass manager. */
#define OPT_TRANSLATES_PASS_FLAGS (LLVM_VERSION_MAJOR < 16)

/* Whether opt has -enable-new-pm, and not -bugpoint-enable-legacy-pm. */
#define OPT_HAS_ENABLE_NEW_PM (LLVM_VERSION_MAJOR < 17)

/* Whether opt has -verify-debuginfo-preserve with the new pass manager. */
#define OPT_CHECKS_ORIGINAL_DEBUG_INFO (LLVM_VERSION_MAJOR >= 15)

/* Whether opt tries to parse the pipeline that it has printed. */
#define OPT_PARSES_PRINTED_PIPELINE (LLVM_VERSION_MAJOR >= 16)

/* Whether -debug-info-for-profiling and -pseudo-probe-for-profiling start with -new-pm. */
#define OPT_PREFIXES_PROFILING_FLAGS (LLVM_VERSION_MAJOR < 16)

/* Whether the flags -fix-irreducible and -structurizecfg, and -scalarizer, choose the legacy manager. */
#define OPT_RUNS_LEGACY_CFG_PASSES (LLVM_VERSION_MAJOR >= 16)
#define OPT_RUNS_LEGACY_SCALARIZER (LLVM_VERSION_MAJOR >= 20)

#define OPT_HAS_ENABLE_BUILTIN (LLVM_VERSION_MAJOR >= 21)

/* ---- What llc and clang do ---- */

/* Whether llc has -M and -output-asm-variant. */
#define LLC_HAS_PRINTER_OPTIONS (LLVM_VERSION_MAJOR >= 21)

/* Whether llc has -passes and -enable-new-pm, with passes behind them. LLVM 18 has only placeholders. */
#define LLC_HAS_NEW_PASS_MANAGER (LLVM_VERSION_MAJOR >= 19)

/* Whether it then has -verify-each, and runs the machine verifier after the passes. */
#define LLC_VERIFIES_AFTER_PASSES (LLVM_VERSION_MAJOR >= 20)

/* Whether llc takes the module's code model when no flag gives one. */
#define LLC_ADOPTS_CODE_MODEL (LLVM_VERSION_MAJOR >= 15)

#define LLC_HAS_PGO_KIND (LLVM_VERSION_MAJOR >= 22)

/* Whether clang tracks assignments for the debug info of optimised code. */
#define CLANG_TRACKS_ASSIGNMENTS (LLVM_VERSION_MAJOR >= 17)

/* Whether clang's back end takes the whole compiler instance, which owns a file system, and whether its
 * diagnostics borrow their options. Only clang 19 and 22 are built. */
#define CLANG_BACK_END_TAKES_INSTANCE (LLVM_VERSION_MAJOR >= 22)

/* ---- The IR and its parser ---- */

/* Whether a module takes globals through functions, and keeps its lists of them private. */
#define MODULE_HIDES_ITS_LISTS (LLVM_VERSION_MAJOR >= 17)

/* Whether llvm-objcopy's work is in a library. */
#define HAS_OBJCOPY_LIBRARY (LLVM_VERSION_MAJOR >= 15)

/* Whether the parser turns !nvvm.annotations into calling conventions and attributes. */
#define PARSER_UPGRADES_NVVM_ANNOTATIONS (LLVM_VERSION_MAJOR >= 21)

/* Whether the parser can be kept from verifying a module that has debug info. */
#define PARSER_CAN_LEAVE_DEBUG_INFO (LLVM_VERSION_MAJOR >= 17)

/* Whether a parser tells its callback the module's own data layout, and not only the triple. */
#define LAYOUT_CALLBACK_GETS_LAYOUT (LLVM_VERSION_MAJOR >= 16)

/* Whether debug information is held in records beside the instructions, rather than in calls. */
#define HAS_DEBUG_RECORDS (LLVM_VERSION_MAJOR >= 19)

/* Whether a variable can be marked no_sanitize_address and the like. */
#define GLOBALS_HAVE_SANITIZER_FLAGS (LLVM_VERSION_MAJOR >= 15)

/* Whether getelementptr has nuw and nusw beside inbounds. */
#define HAS_GEP_WRAP_FLAGS (LLVM_VERSION_MAJOR >= 19)

#define HAS_CONSTANT_DIVISION (LLVM_VERSION_MAJOR < 15)
#define HAS_CONSTANT_MUL (LLVM_VERSION_MAJOR < 21)
#define C_API_SETS_WRAP_FLAGS (LLVM_VERSION_MAJOR >= 17)
#define C_API_HAS_TAIL_CALL_KINDS (LLVM_VERSION_MAJOR >= 18)

/* ---- Passes ---- */

/* Whether the pipeline names of passes are known only under -print-pipeline-passes. */
#define RECORDS_PASS_NAMES_ONLY_TO_PRINT (LLVM_VERSION_MAJOR < 19)

/* Whether it is lower-switch and lower-invoke, and not lowerswitch and lowerinvoke. */
#define LOWERING_PASSES_HAVE_HYPHENS (LLVM_VERSION_MAJOR >= 19)

/* Whether the runtime's library functions are an analysis of their own. */
#define HAS_RUNTIME_LIBRARY_ANALYSIS (LLVM_VERSION_MAJOR >= 22)

#define HAS_EARLY_AND_LTO_EXTENSION_POINTS (LLVM_VERSION_MAJOR >= 15)
#define HAS_VECTORIZER_END_EXTENSION_POINT (LLVM_VERSION_MAJOR >= 21)
#define HAS_LOOP_FUSION_TUNING (LLVM_VERSION_MAJOR >= 22)
#define HAS_UNIFIED_LTO (LLVM_VERSION_MAJOR >= 17)
#define HAS_MEMORY_PROFILES (LLVM_VERSION_MAJOR >= 17)
#define HAS_COLD_FUNCTION_CHOICE (LLVM_VERSION_MAJOR >= 19)
#define THIN_WRITER_KEEPS_USE_ORDER (LLVM_VERSION_MAJOR >= 21)

/* What the legacy pass manager has. */
#define HAS_LEGACY_COROUTINES (LLVM_VERSION_MAJOR < 15)
#define HAS_LEGACY_INSTRUMENTATION (LLVM_VERSION_MAJOR < 16)
#define HAS_LEGACY_VECTOR_PREDICATION (LLVM_VERSION_MAJOR < 20)
#define HAS_LEGACY_ENTRY_INSTRUMENTER (LLVM_VERSION_MAJOR < 15 || LLVM_VERSION_MAJOR >= 19)

/* ---- Code generation ---- */

/* Whether TargetMachine has taken over what LLVMTargetMachine did. */
#define HAS_ONE_MACHINE_CLASS (LLVM_VERSION_MAJOR >= 20)

/* Whether each target has a say in the form of the .file directive. */
#define DWARF_DIRECTORY_HAS_DEFAULT (LLVM_VERSION_MAJOR >= 15)

/* Whether a machine can check that narrow arguments are extended, which llc turns off. */
#define HAS_ARGUMENT_ABI_CHECK (LLVM_VERSION_MAJOR >= 20)

#define HAS_LARGE_DATA_THRESHOLD (LLVM_VERSION_MAJOR >= 18)

/* What MIR has: pcsections and cfi-type, call-frame-size, and mmra. */
#define MACHINE_CODE_HAS_SANITIZER_MARKS (LLVM_VERSION_MAJOR >= 16)
#define MACHINE_BLOCKS_HAVE_CALL_FRAME_SIZE (LLVM_VERSION_MAJOR >= 18)
#define MACHINE_CODE_HAS_MEMORY_MODEL_MARKS (LLVM_VERSION_MAJOR >= 19)

/* The versions of AMDGPU's code objects. */
#define OLDEST_CODE_OBJECT_VERSION (LLVM_VERSION_MAJOR < 18 ? 3 : 4)
#define NEWEST_CODE_OBJECT_VERSION (LLVM_VERSION_MAJOR < 15 ? 4 : LLVM_VERSION_MAJOR < 19 ? 5 : 6)
#define DEFAULT_CODE_OBJECT_VERSION (LLVM_VERSION_MAJOR < 18 ? 4 : LLVM_VERSION_MAJOR < 21 ? 5 : 6)

/* The module flag for that version. */
#define CODE_OBJECT_FLAG                                                                                     \
    (LLVM_VERSION_MAJOR == 17 || LLVM_VERSION_MAJOR == 18 ? "amdgpu_code_object_version"                     \
                                                          : "amdhsa_code_object_version")

/* Whether LLVM reads that flag, and not only its own option. */
#define READS_CODE_OBJECT_FLAG (LLVM_VERSION_MAJOR >= 17)

/* Whether a function may leave the handling of denormals to its caller. */
#define HAS_DYNAMIC_DENORMALS (LLVM_VERSION_MAJOR >= 17)

/* The maths for which NVPTX has approximate instructions. */
#define NVPTX_SELECTS_EXP2_AND_LOG2 (LLVM_VERSION_MAJOR >= 20)
#define NVPTX_SELECTS_TANH (LLVM_VERSION_MAJOR >= 22)

/* Whether llvm.powi with a negative constant becomes multiplications under optsize. */
#define SMALL_CODE_EXPANDS_NEGATIVE_POWERS (LLVM_VERSION_MAJOR < 15)

/* Whether afn on a call allows an approximate sine, and whether "unsafe-fp-math" on its function does. */
#define NVPTX_HEEDS_APPROXIMATE_FLAG (LLVM_VERSION_MAJOR >= 21)
#define NVPTX_HEEDS_UNSAFE_MATH (LLVM_VERSION_MAJOR < 22)

/* ---- The support library ---- */

/* Whether a fatal error that is not LLVM's own bug exits, and does not abort. */
#define USAGE_ERRORS_EXIT (LLVM_VERSION_MAJOR >= 16)

/* Whether x86 passes a half in a vector register, as GCC's helper functions expect. */
#define X86_PASSES_HALF_AS_FLOAT (LLVM_VERSION_MAJOR >= 15)

/* Whether an option may be given twice. */
#define OPTIONS_MAY_REPEAT (LLVM_VERSION_MAJOR >= 15)

/* Whether LLVM uses std::optional, and not a class of its own. */
#define HAS_STANDARD_OPTIONAL (LLVM_VERSION_MAJOR >= 16)

/* Whether any_cast of a pointer is the way to ask for the type, rather than any_isa. */
#define ANY_CAST_MAY_FAIL (LLVM_VERSION_MAJOR >= 16)

/* ---- Names and signatures in C++ ---- */

#define INSTRUMENTATION_TAKES_CONTEXT (LLVM_VERSION_MAJOR >= 16)
#define GATE_TAKES_PASS_NAME (LLVM_VERSION_MAJOR >= 16)
#define HAS_TARGET_PARSER_LIBRARY (LLVM_VERSION_MAJOR >= 16)
#define HAS_IR_PRINTER_LIBRARY (LLVM_VERSION_MAJOR >= 16)
#define FILE_READER_TAKES_ALIGNMENT (LLVM_VERSION_MAJOR >= 16)
#define INSTRUMENTATION_TAKES_MODULE_ANALYSES (LLVM_VERSION_MAJOR >= 17)
#define ELF_NOTES_TAKE_ALIGNMENT (LLVM_VERSION_MAJOR >= 17)
#define LLD_DECLARES_DRIVERS_ON_DEMAND (LLVM_VERSION_MAJOR >= 17)
#define PGO_OPTIONS_TAKE_FILE_SYSTEM (LLVM_VERSION_MAJOR >= 17 && LLVM_VERSION_MAJOR < 22)
#define HAS_SCOPED_CODEGEN_ENUMS (LLVM_VERSION_MAJOR >= 18)
#define SUBTARGET_SHOWS_TABLES (LLVM_VERSION_MAJOR >= 18)
#define VCALL_VISIBILITY_CHECKS_TYPE_INFO (LLVM_VERSION_MAJOR >= 18)
#define MACHINE_TAKES_PARSED_TRIPLE (LLVM_VERSION_MAJOR >= 21)
#define SUBTARGET_TAKES_PARSED_TRIPLE (LLVM_VERSION_MAJOR >= 22)
#define LIBRARY_INFO_TAKES_VECTOR_LIBRARY (LLVM_VERSION_MAJOR >= 22)
#define OPTION_TABLE_IS_DENSE_MAP (LLVM_VERSION_MAJOR >= 22)

/* Whether PassPlugin.h has moved out of Passes/, and whether llc loads pass plugins too. */
#define PLUGINS_HAVE_OWN_LIBRARY (LLVM_VERSION_MAJOR >= 22)
#define LLC_LOADS_PLUGINS (LLVM_VERSION_MAJOR >= 22)

/* The flags and attributes that the IR has gained. */
#define HAS_NOFPCLASS (LLVM_VERSION_MAJOR >= 17)
#define HAS_DISJOINT_AND_NNEG (LLVM_VERSION_MAJOR >= 18)
#define HAS_GEP_AND_TRUNC_FLAGS (LLVM_VERSION_MAJOR >= 19)
#define HAS_RANGE_ATTRIBUTE (LLVM_VERSION_MAJOR >= 19)
#define HAS_SAMESIGN (LLVM_VERSION_MAJOR >= 20)

/* Whether a broken !range, !nonnull or !align gives poison, rather than undefined behaviour. */
#define BROKEN_METADATA_GIVES_POISON (LLVM_VERSION_MAJOR >= 16)

/* Whether APInt has popcount and countr_zero. */
#define APINT_HAS_STANDARD_NAMES (LLVM_VERSION_MAJOR >= 17)

/* Whether the lanes that a shufflevector's mask leaves out are poison, rather than undef. */
#define SHUFFLES_MAKE_POISON (LLVM_VERSION_MAJOR >= 17)
