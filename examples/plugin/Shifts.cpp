// A pass plugin for LLVM 14 to 22, which turns multiplications by a power of two into shifts.
// docs/plugins.md walks through it. With -DSHIFTS_WITH_BUG it has a mistake to practise on.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

using namespace llvm;

namespace {

cl::opt<bool> Report("shifts-report", cl::desc("Print how many multiplications became shifts"));

bool replaceByShift(Instruction &product) {
    auto *factor = dyn_cast<ConstantInt>(product.getOperand(1));
#ifndef SHIFTS_WITH_BUG
    if (!factor)
        return false;
#endif
    if (!factor->getValue().isPowerOf2())
        return false;
    Value *shift = IRBuilder<>(&product).CreateShl(product.getOperand(0), factor->getValue().logBase2());
    product.replaceAllUsesWith(shift);
    product.eraseFromParent();
    return true;
}

struct Shifts : PassInfoMixin<Shifts> {
    PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
        unsigned count = 0;
        for (Instruction &instruction : make_early_inc_range(instructions(function)))
            if (instruction.getOpcode() == Instruction::Mul)
                count += replaceByShift(instruction);
        if (Report)
            errs() << function.getName() << ": " << count << " replaced\n";
        return count ? PreservedAnalyses::none() : PreservedAnalyses::all();
    }
};

void registerPasses(PassBuilder &builder) {
    // Traces, crashes and printed pipelines then have the pass's name, rather than its class.
    if (auto *callbacks = builder.getPassInstrumentationCallbacks())
        callbacks->addClassToPassName(Shifts::name(), "shifts");
    builder.registerPipelineParsingCallback(
        [](StringRef name, FunctionPassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
            if (name != "shifts")
                return false;
            passes.addPass(Shifts());
            return true;
        });
    builder.registerPipelineStartEPCallback([](ModulePassManager &passes, OptimizationLevel) {
        passes.addPass(createModuleToFunctionPassAdaptor(Shifts()));
    });
}

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
    return {LLVM_PLUGIN_API_VERSION, "Shifts", "1.0", registerPasses};
}
