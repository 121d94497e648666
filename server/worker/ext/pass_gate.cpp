#include "server/worker/ext/internal.hpp"

#include <llvm/IR/OptBisect.h>
#include <llvm/Pass.h>
#include <llvm/PassInfo.h>
#include <llvm/PassRegistry.h>

using namespace llvm;

namespace {

struct Gate final : OptPassGate {
    explicit Gate(ExtPassGate *decide) : mayRun(decide) {}

    bool isEnabled() const override {
        return true;
    }

#if GATE_TAKES_PASS_NAME
    // Some versions call the one, and some the other.
    bool shouldRunPass(StringRef pass, StringRef subject) const {
        return mayRun(pass.str().c_str(), subject.str().c_str());
    }
    bool shouldRunPass(StringRef pass, StringRef subject) {
        return std::as_const(*this).shouldRunPass(pass, subject);
    }
#else
    bool shouldRunPass(const Pass *pass, StringRef subject) override {
        return mayRun(pass->getPassName().str().c_str(), subject.str().c_str());
    }
#endif

    ExtPassGate *mayRun;
};

struct ArgumentFinder final : PassRegistrationListener {
    void passEnumerate(const PassInfo *pass) override {
        if (pass->getPassName().equals_insensitive(description))
            arguments.push_back(pass->getPassArgument());
    }

    StringRef description;
    SmallVector<StringRef> arguments;
};

} // namespace

void ext_context_gate_passes(LLVMContextRef context, ExtPassGate *may_run) {
    unwrap(context)->setOptPassGate(*new Gate(may_run));
}

const char *ext_pass_argument(const char *description) {
    ArgumentFinder finder;
    finder.description = description;
    finder.enumeratePasses();
    return finder.arguments.size() == 1 ? ext::keep(finder.arguments.front()) : nullptr;
}
