// Tells the tracer of each pass that either pass manager runs.
#include "server/worker/ext/internal.hpp"
#include "server/worker/ext/ir_unit.hpp"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/IR/PassManager.h>
#include <llvm/Pass.h>

using namespace llvm;

namespace {

const ExtTracer *tracer;
const Module *tracedModule;

// What a pass was given. It may delete an SCC's functions, so those are kept by name.
struct Subject {
    const Function *function = nullptr;
    std::vector<std::string> sccNames;
};

void report(StringRef pass, const Subject &subject, bool mayHaveChanged) {
    std::vector<LLVMValueRef> functions;
    if (subject.function)
        functions.push_back(wrap(subject.function));
    for (const std::string &name : subject.sccNames)
        if (const Function *function = tracedModule->getFunction(name);
            function && !function->isDeclaration())
            functions.push_back(wrap(function));
    const std::string passName = pass.str();
    const std::string name = subject.function           ? subject.function->getName().str()
                             : subject.sccNames.empty() ? ""
                                                        : subject.sccNames.front();
    const ExtPassRun run = {passName.c_str(), name.c_str(), functions.empty() ? nullptr : functions.data(),
                            functions.size(), mayHaveChanged};
    tracer->on_pass_end(&run);
}

bool onlyRunsOthers(StringRef passClass) {
    return passClass.contains("PassManager") || passClass.contains("PassAdaptor") ||
           passClass.contains("RepeatedPass") || passClass == "ModuleInlinerWrapperPass";
}

Subject subjectOf(const Any &unit) {
    Subject subject;
    if (const auto *scc = ext::unitAs<LazyCallGraph::SCC>(unit))
        for (const LazyCallGraph::Node &node : *scc)
            subject.sccNames.push_back(node.getFunction().getName().str());
    else
        subject.function = ext::functionOf(unit);
    return subject;
}

// The legacy manager has no callbacks, so a probe follows each pass.
template <typename Base> class Probe : public Base {
  public:
    explicit Probe(std::string after) : Base(id), pass(std::move(after)) {}
    StringRef getPassName() const override {
        return "Trace";
    }
    void getAnalysisUsage(AnalysisUsage &usage) const override {
        usage.setPreservesAll();
    }

  protected:
    const std::string pass;

  private:
    static inline char id;
};

struct FunctionProbe final : Probe<FunctionPass> {
    using Probe::Probe;
    bool runOnFunction(Function &function) override {
        report(pass, {&function, {}}, true);
        return false;
    }
};

struct ModuleProbe final : Probe<ModulePass> {
    using Probe::Probe;
    bool runOnModule(Module &) override {
        report(pass, {}, true);
        return false;
    }
};

// A probe between two loop or region passes would end their shared walk, and so change the output. Such a run
// of passes is therefore one step.
class ProbingManager final : public legacy::PassManager {
  public:
    void add(Pass *pass) override {
        const PassKind kind = pass->getPassKind();
        const bool isImmutable = pass->getAsImmutablePass() != nullptr;
        std::string name = pass->getPassName().str();
        if (kind != PT_Loop && kind != PT_Region && !isImmutable && !unprobed.empty())
            legacy::PassManager::add(new FunctionProbe(std::exchange(unprobed, "")));
        legacy::PassManager::add(pass); // which may delete it
        if (kind == PT_Loop || kind == PT_Region)
            unprobed += (unprobed.empty() ? "" : ", ") + name;
        else if (kind == PT_Function)
            legacy::PassManager::add(new FunctionProbe(std::move(name)));
        else if (kind == PT_Module && !isImmutable)
            legacy::PassManager::add(new ModuleProbe(std::move(name)));
    }

  private:
    std::string unprobed;
};

} // namespace

void ext_trace_start(LLVMModuleRef module, const ExtTracer *callbacks) {
    tracer = callbacks;
    tracedModule = unwrap(module);
}

void ext::announcePipeline() {
    if (tracer)
        tracer->on_pipeline_start();
}

void ext::tracePasses(PassInstrumentationCallbacks &callbacks) {
    if (!tracer)
        return;
    static std::vector<Subject> subjects;
    callbacks.registerBeforeNonSkippedPassCallback([](StringRef passClass, const Any &unit) {
        if (onlyRunsOthers(passClass))
            return;
        subjects.push_back(subjectOf(unit));
        tracer->on_pass_start();
    });
    auto onEnd = [&callbacks](StringRef passClass, const PreservedAnalyses &preserved) {
        if (onlyRunsOthers(passClass))
            return;
        const StringRef name = callbacks.getPassNameForClassName(passClass);
        report(name.empty() ? passClass : name, subjects.back(), !preserved.areAllPreserved());
        subjects.pop_back();
    };
    callbacks.registerAfterPassInvalidatedCallback(onEnd);
    callbacks.registerAfterPassCallback(
        [onEnd](StringRef passClass, const Any &, const PreservedAnalyses &preserved) {
            onEnd(passClass, preserved);
        });
}

legacy::PassManager &ext::createCodegenManager() {
    return tracer ? *new ProbingManager : *new legacy::PassManager;
}
