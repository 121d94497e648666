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
} // namespace llvm

namespace ext {

// A copy that lasts as long as the process.
const char *keep(llvm::StringRef text);

inline llvm::TargetMachine *unwrapMachine(LLVMTargetMachineRef machine) {
    return reinterpret_cast<llvm::TargetMachine *>(machine);
}

// The library functions that opt and llc assume for this module.
llvm::TargetLibraryInfoImpl libraryInfo(const llvm::Module &module, const ExtToolFlags &flags);

// Lets ext_running_pass see the new pass manager. Register it last, so that -verify-each fails inside the
// pass.
void followPasses(llvm::PassInstrumentationCallbacks &callbacks);

} // namespace ext
