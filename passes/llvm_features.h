/* Where the versions of LLVM differ, by name. */
#pragma once

#include <llvm/Config/llvm-config.h>

/* Whether opt gives a module that has a triple and no data layout the layout of that target. */
#define OPT_INFERS_DATA_LAYOUT (LLVM_VERSION_MAJOR >= 19)

/* Whether it then asks the triple rather than a machine, so that -march and -nvptx-short-ptr have no say. */
#define OPT_TAKES_LAYOUT_FROM_TRIPLE (LLVM_VERSION_MAJOR >= 22)

/* Whether opt starts its pipeline with the verifier. */
#define OPT_VERIFIES_IN_PIPELINE (LLVM_VERSION_MAJOR < 19)

/* Whether opt gives old pass flags to the new pass manager, and has -enable-new-pm. */
#define OPT_TRANSLATES_PASS_FLAGS (LLVM_VERSION_MAJOR < 19)

/* Whether llc has -M and -output-asm-variant. */
#define LLC_HAS_PRINTER_OPTIONS (LLVM_VERSION_MAJOR >= 22)

/* Whether the parser turns !nvvm.annotations into calling conventions and attributes. */
#define PARSER_UPGRADES_NVVM_ANNOTATIONS (LLVM_VERSION_MAJOR >= 22)

/* Whether debug information is held in records beside the instructions, rather than in calls. */
#define HAS_DEBUG_RECORDS (LLVM_VERSION_MAJOR >= 19)

/* Whether a variable can be marked no_sanitize_address and the like. */
#define GLOBALS_HAVE_SANITIZER_FLAGS (LLVM_VERSION_MAJOR >= 19)

/* Whether machine code has call-frame-size, pcsections, mmra and cfi-type. */
#define MACHINE_CODE_HAS_EXTRA_MARKS (LLVM_VERSION_MAJOR >= 19)

/* Whether llc has -passes and -enable-new-pm. */
#define LLC_HAS_NEW_PASS_MANAGER (LLVM_VERSION_MAJOR >= 19)

/* Whether it then has -verify-each, and runs the machine verifier after the passes. */
#define LLC_VERIFIES_AFTER_PASSES (LLVM_VERSION_MAJOR >= 20)

/* Whether llc has -pgo-kind. */
#define LLC_HAS_PGO_KIND (LLVM_VERSION_MAJOR >= 22)

/* Whether opt has -verify-debuginfo-preserve with the new pass manager. */
#define OPT_CHECKS_ORIGINAL_DEBUG_INFO (LLVM_VERSION_MAJOR >= 15)

/* Whether opt tries to parse the pipeline that it has printed. */
#define OPT_PARSES_PRINTED_PIPELINE (LLVM_VERSION_MAJOR >= 16)

/* Whether -debug-info-for-profiling and -pseudo-probe-for-profiling start with -new-pm. */
#define OPT_PREFIXES_PROFILING_FLAGS (LLVM_VERSION_MAJOR < 16)

#define OPT_HAS_ENABLE_BUILTIN (LLVM_VERSION_MAJOR >= 22)
#define HAS_LOOP_FUSION_TUNING (LLVM_VERSION_MAJOR >= 22)
#define HAS_UNIFIED_LTO (LLVM_VERSION_MAJOR >= 17)
#define HAS_MEMORY_PROFILES (LLVM_VERSION_MAJOR >= 17)
#define HAS_COLD_FUNCTION_CHOICE (LLVM_VERSION_MAJOR >= 19)
#define PGO_OPTIONS_TAKE_FILE_SYSTEM (LLVM_VERSION_MAJOR >= 17 && LLVM_VERSION_MAJOR < 22)
#define THIN_WRITER_KEEPS_USE_ORDER (LLVM_VERSION_MAJOR >= 21)

/* Whether the runtime's library functions are an analysis of their own. */
#define HAS_RUNTIME_LIBRARY_ANALYSIS (LLVM_VERSION_MAJOR >= 22)

/* Whether TargetMachine has taken over what LLVMTargetMachine did. */
#define HAS_ONE_MACHINE_CLASS (LLVM_VERSION_MAJOR >= 20)

/* Whether a parser tells its callback the module's own data layout, and not only the triple. */
#define LAYOUT_CALLBACK_GETS_LAYOUT (LLVM_VERSION_MAJOR >= 16)

/* Whether LLVM uses std::optional, and not a class of its own. */
#define HAS_STANDARD_OPTIONAL (LLVM_VERSION_MAJOR >= 16)
