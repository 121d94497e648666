// What the bindings share.
#pragma once

#include "server/worker/ext/ext.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Config/llvm-config.h>

namespace llvm {
class PassInstrumentationCallbacks;
class Target;
class TargetMachine;
class Triple;
class SMDiagnostic;
} // namespace llvm

namespace ext {

// A copy that lasts as long as the process.
const char *keep(llvm::StringRef text);

#if LLVM_VERSION_MAJOR < 22
using TripleArgument = llvm::StringRef;
#else
using TripleArgument = llvm::Triple;
#endif

inline const llvm::Target &unwrapTarget(LLVMTargetRef target) {
    return *reinterpret_cast<const llvm::Target *>(target);
}

inline llvm::TargetMachine *unwrapMachine(LLVMTargetMachineRef machine) {
    return reinterpret_cast<llvm::TargetMachine *>(machine);
}

// The message with its place, source line and caret.
std::string printed(const llvm::SMDiagnostic &diagnostic);

// Lets ext_running_pass see the new pass manager. Register it last, so that -verify-each fails inside the
// pass.
void followPasses(llvm::PassInstrumentationCallbacks &callbacks);

} // namespace ext
