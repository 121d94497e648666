// What the drivers of opt and llc share.
#pragma once

#include "server/worker/drivers/drivers.h"
#include "server/worker/ext/internal.hpp"
#include "server/worker/trace/tracing.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>
#if HAS_RUNTIME_LIBRARY_ANALYSIS
#include <llvm/Analysis/RuntimeLibcallInfo.h>
#endif

namespace ext {

// The library functions that opt and llc assume for this module.
llvm::TargetLibraryInfoImpl libraryInfo(const llvm::Module &module, const ExtToolFlags &flags);

#if HAS_ONE_MACHINE_CLASS
using CodegenMachine = llvm::TargetMachine;
#else
using CodegenMachine = llvm::LLVMTargetMachine;
#endif

// A file that stays open, and is never behind what was written to it. NULL for no name.
llvm::raw_pwrite_stream *createFile(const char *name);

void registerPlugins(llvm::PassBuilder &builder);

// The pipeline's text, with the names by which the passes are parsed.
const char *pipelineText(llvm::ModulePassManager &passes, llvm::PassInstrumentationCallbacks &callbacks);

#if HAS_RUNTIME_LIBRARY_ANALYSIS
// The analysis, or the legacy pass that holds it.
template <typename Info> Info runtimeLibrary(const llvm::Module &module, const llvm::TargetOptions &options) {
    return Info(module.getTargetTriple(), options.ExceptionModel, options.FloatABIType, options.EABIVersion,
                options.MCOptions.ABIName, options.VecLib);
}
#endif

// What both tools give a legacy pass manager first. `machine` may be NULL.
void addLibraryInfo(llvm::legacy::PassManager &passes, const llvm::Module &module,
                    const llvm::TargetMachine *machine, const ExtToolFlags &flags);

} // namespace ext
