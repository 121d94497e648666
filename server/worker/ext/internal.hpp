// What the bindings share.
#pragma once

#include "passes/llvm_features.h"
#include "server/worker/ext/ext.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/Error.h>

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

#if !MACHINE_TAKES_PARSED_TRIPLE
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

// For a parser of IR or MIR.
inline auto layoutCallback(ExtLayoutChooser *choose, void *user) {
#if LAYOUT_CALLBACK_GETS_LAYOUT
    return [=](llvm::StringRef triple, llvm::StringRef layout) -> std::optional<std::string> {
        const char *chosen = choose(user, triple.str().c_str(), layout.str().c_str());
        return chosen ? std::optional<std::string>(chosen) : std::nullopt;
    };
#else
    return [=](llvm::StringRef triple) -> llvm::Optional<std::string> {
        const char *chosen = choose(user, triple.str().c_str(), "");
        return chosen ? llvm::Optional<std::string>(chosen) : llvm::None;
    };
#endif
}

// NULL, or the error's message.
inline const char *messageOf(llvm::Error error) {
    return error ? keep(llvm::toString(std::move(error))) : nullptr;
}

// Ends the file of ext_context_save_remarks, if there is one.
void finishRemarks();

// The message with its place, source line and caret.
std::string printed(const llvm::SMDiagnostic &diagnostic);

// Lets ext_running_pass see the new pass manager. Register it last, so that -verify-each fails inside the
// pass.
void followPasses(llvm::PassInstrumentationCallbacks &callbacks);

} // namespace ext
