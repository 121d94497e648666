// What the bindings share.
#pragma once

#include "server/worker/ext/ext.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Config/llvm-config.h>

namespace llvm {
class PassInstrumentationCallbacks;
class TargetLibraryInfoImpl;
class TargetMachine;
class Module;
class MachineModuleInfo;
class PassRegistry;
class SMDiagnostic;
namespace legacy {
class PassManager;
} // namespace legacy
} // namespace llvm

namespace ext {

// A copy that lasts as long as the process.
const char *keep(llvm::StringRef text);

inline llvm::TargetMachine *unwrapMachine(LLVMTargetMachineRef machine) {
    return reinterpret_cast<llvm::TargetMachine *>(machine);
}

// The message with its place, source line and caret.
std::string printed(const llvm::SMDiagnostic &diagnostic);

// The library functions that opt and llc assume for this module.
llvm::TargetLibraryInfoImpl libraryInfo(const llvm::Module &module, const ExtToolFlags &flags);

// Those that opt and llc offer beyond their libraries' own lists.
void registerLegacyPasses(llvm::PassRegistry &registry);

// Lets ext_running_pass see the new pass manager. Register it last, so that -verify-each fails inside the
// pass.
void followPasses(llvm::PassInstrumentationCallbacks &callbacks);

// These serve ext_trace_start, and change nothing without it.
void tracePasses(llvm::PassInstrumentationCallbacks &callbacks);
void announcePipeline();
llvm::legacy::PassManager &createCodegenManager();
void traceMachineCode(const llvm::MachineModuleInfo &info);

} // namespace ext
