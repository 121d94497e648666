// The plugin of the tests: sound passes, and passes with the bugs that authors make.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#include <cstdio>

using namespace llvm;

namespace {

cl::opt<std::string> mark("mark-with", cl::init("marked"));
cl::opt<bool> marksEarly("mark-early");
cl::opt<std::string> suffix("K", cl::Prefix);

struct Total {
    int functions = 0;
    ~Total() {
        if (functions)
            std::printf("%d functions in all\n", functions);
    }
} total;

struct MarkFunctions : PassInfoMixin<MarkFunctions> {
    PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
        function.addFnAttr(mark + suffix);
        errs() << "marked " << function.getName() << "\n";
        return PreservedAnalyses::none();
    }
};

struct CountFunctions : PassInfoMixin<CountFunctions> {
    PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
        total.functions += module.size();
        outs() << "counted\n";
        return PreservedAnalyses::all();
    }
};

uint64_t divisorOf(Instruction &division) {
    return dyn_cast<ConstantInt>(division.getOperand(1))->getZExtValue();
}

// Takes every divisor for a constant.
struct NoteDivisors : PassInfoMixin<NoteDivisors> {
    PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
        for (Instruction &instruction : instructions(function))
            if (instruction.isIntDivRem())
                function.addFnAttr("divisor", std::to_string(divisorOf(instruction)));
        return PreservedAnalyses::none();
    }
};

// Erases an addition that is still used.
struct DropAdditions : PassInfoMixin<DropAdditions> {
    PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
        for (Instruction &instruction : make_early_inc_range(instructions(function)))
            if (instruction.getOpcode() == Instruction::Add)
                instruction.eraseFromParent();
        return PreservedAnalyses::none();
    }
};

template <typename Pass, typename Manager = FunctionPassManager> void offer(PassBuilder &builder, const char *name) {
    builder.registerPipelineParsingCallback(
        [name](StringRef asked, Manager &passes, ArrayRef<PassBuilder::PipelineElement>) {
            if (asked == name)
                passes.addPass(Pass());
            return asked == name;
        });
}

void setUp(PassBuilder &builder) {
    offer<MarkFunctions>(builder, "mark");
    offer<CountFunctions, ModulePassManager>(builder, "count");
    offer<NoteDivisors>(builder, "divisors");
    offer<DropAdditions>(builder, "drop-additions");
    offer<MarkFunctions>(builder, "check-cfg"); // irmill has a pass of this name too
    // It takes its parameter on trust.
    builder.registerPipelineParsingCallback(
        [](StringRef asked, ModulePassManager &, ArrayRef<PassBuilder::PipelineElement>) {
            if (asked == "strict")
                report_fatal_error("strict needs a parameter");
            return asked.consume_front("level<") && std::stoi(asked.str()) > 0;
        });
    builder.registerPeepholeEPCallback([](FunctionPassManager &passes, OptimizationLevel) {
        if (marksEarly)
            passes.addPass(MarkFunctions());
    });
}

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
    return {LLVM_PLUGIN_API_VERSION, "test-passes", "1.0", setUp};
}
