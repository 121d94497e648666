// Tells the tracer of each pass that either pass manager runs.
#include "server/worker/trace/tracing.hpp"
#include "server/worker/ext/internal.hpp"
#include "server/worker/ext/ir_unit.hpp"

#include <llvm/Analysis/CallGraph.h>
#include <llvm/Analysis/CallGraphSCCPass.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/IR/PassManager.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Pass.h>

using namespace llvm;

namespace {

const ExtTracer *tracer;
const Module *tracedModule;

// A pass and what it was given. It may replace or delete an SCC's functions, so those are kept by name, or
// by a weak handle if they have none.
struct Subject {
    std::string pass, name;
    const Function *function = nullptr;
    std::vector<std::string> sccNames;
    std::vector<WeakVH> sccUnnamed;

    explicit Subject(StringRef passName = "", const Function *only = nullptr)
        : pass(passName), name(only ? only->getName() : ""), function(only) {}

    bool isModule() const {
        return !function && sccNames.empty() && sccUnnamed.empty();
    }

    void addToScc(Function &member) {
        if (isModule())
            name = member.getName().str();
        if (member.hasName())
            sccNames.push_back(member.getName().str());
        else
            sccUnnamed.emplace_back(&member);
    }
};

template <typename Tell> void describe(const Subject &subject, bool claimsChange, Tell tell) {
    SmallVector<LLVMValueRef> functions;
    if (subject.function)
        functions.push_back(wrap(subject.function));
    for (const std::string &name : subject.sccNames)
        if (const Function *function = tracedModule->getFunction(name))
            functions.push_back(wrap(function));
    for (const Value *function : subject.sccUnnamed)
        if (function)
            functions.push_back(wrap(function));
    const ExtPassRun run = {subject.pass.c_str(), subject.name.c_str(), functions.data(),
                            functions.size(),     subject.isModule(),   claimsChange};
    tell(&run);
}

void reportStart(const Subject &subject, const Subject *enclosing) {
    describe(subject, false, [enclosing](const ExtPassRun *run) {
        tracer->on_pass_start(run, enclosing ? enclosing->pass.c_str() : nullptr);
    });
}

void reportEnd(const Subject &subject, bool claimsChange) {
    describe(subject, claimsChange, tracer->on_pass_end);
}

bool onlyRunsOthers(StringRef passClass) {
    return passClass.contains("PassManager") || passClass.contains("PassAdaptor") ||
           passClass.contains("RepeatedPass") || passClass == "ModuleInlinerWrapperPass";
}

Subject subjectOf(StringRef pass, const Any &unit) {
    const auto *scc = ext::unitAs<LazyCallGraph::SCC>(unit);
    if (!scc)
        return Subject(pass, ext::functionOf(unit));
    Subject subject(pass);
    for (const LazyCallGraph::Node &node : *scc)
        subject.addToScc(node.getFunction());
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
        reportEnd(Subject(pass, &function), false);
        return false;
    }
};

struct SccProbe final : Probe<CallGraphSCCPass> {
    using Probe::Probe;
    void getAnalysisUsage(AnalysisUsage &usage) const override {
        usage.addRequired<CallGraphWrapperPass>();
        usage.setPreservesAll();
    }
    bool runOnSCC(CallGraphSCC &scc) override {
        Subject subject(pass);
        for (const CallGraphNode *node : scc)
            if (Function *function = node->getFunction(); function && !function->isDeclaration())
                subject.addToScc(*function);
        if (!subject.isModule())
            reportEnd(subject, false);
        return false;
    }
};

// Module passes are few, so all is printed after each. A probe without a name stands before one.
struct ModuleProbe final : Probe<ModulePass> {
    using Probe::Probe;
    bool runOnModule(Module &) override {
        if (pass.empty())
            reportStart(Subject(), nullptr);
        else
            reportEnd(Subject(pass), true);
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
        if (kind == PT_Module && !isImmutable)
            legacy::PassManager::add(new ModuleProbe(""));
        legacy::PassManager::add(pass); // which may delete it
        if (kind == PT_Loop || kind == PT_Region)
            unprobed += (unprobed.empty() ? "" : ", ") + name;
        else if (kind == PT_Function)
            legacy::PassManager::add(new FunctionProbe(std::move(name)));
        else if (kind == PT_CallGraphSCC)
            legacy::PassManager::add(new SccProbe(std::move(name)));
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

LLVMValueRef ext_trace_find_global(LLVMModuleRef module, const char *name) {
    return wrap(unwrap(module)->getNamedValue(name));
}

void ext_trace_each_mention(LLVMValueRef function, void (*visit)(void *, LLVMValueRef), void *user) {
    SmallPtrSet<const Value *, 32> seen;
    SmallVector<const User *> users;
    for (const Instruction &instruction : instructions(unwrap<Function>(function)))
        for (users.push_back(&instruction); !users.empty();)
            for (const Value *operand : users.pop_back_val()->operand_values()) {
                if (!isa<Constant>(operand) || isa<ConstantData>(operand) || !seen.insert(operand).second)
                    continue;
                if (isa<GlobalValue>(operand))
                    visit(user, wrap(operand));
                else
                    users.push_back(cast<User>(operand));
            }
}

void ext::announcePipeline() {
    if (tracer)
        tracer->on_pipeline_start();
}

void ext::tracePasses(PassInstrumentationCallbacks &callbacks) {
    if (!tracer)
        return;
    static std::vector<Subject> running;
    callbacks.registerBeforeNonSkippedPassCallback([&callbacks](StringRef passClass, const Any &unit) {
        if (onlyRunsOthers(passClass))
            return;
        const StringRef name = callbacks.getPassNameForClassName(passClass);
        Subject subject = subjectOf(name.empty() ? passClass : name, unit);
        reportStart(subject, running.empty() ? nullptr : &running.back());
        running.push_back(std::move(subject));
    });
    const auto onEnd = [](StringRef passClass, const PreservedAnalyses &preserved) {
        if (onlyRunsOthers(passClass))
            return;
        reportEnd(running.back(), !preserved.areAllPreserved());
        running.pop_back();
    };
    callbacks.registerAfterPassInvalidatedCallback(onEnd);
    callbacks.registerAfterPassCallback(
        [onEnd](StringRef passClass, const Any &unit, const PreservedAnalyses &preserved) {
            if (onlyRunsOthers(passClass) && ext::unitAs<Module>(unit) && running.empty())
                reportStart(Subject(), nullptr);
            onEnd(passClass, preserved);
        });
}

legacy::PassManager &ext::createCodegenManager() {
    return tracer ? *new ProbingManager : *new legacy::PassManager;
}
