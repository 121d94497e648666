#include "server/worker/drivers/clang_pipeline.hpp"

#include "server/worker/drivers/common.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace {

struct ResumeNameCounterPass : PassInfoMixin<ResumeNameCounterPass> {
    static StringRef name() {
        return "ResumeNameCounterPass";
    }
    static bool isRequired() {
        return true;
    }
    static PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
        return ext_name_counter_resume(wrap(&module)) ? PreservedAnalyses::none() : PreservedAnalyses::all();
    }
};

const OptimizationLevel *levelNamed(StringRef name) {
    return StringSwitch<const OptimizationLevel *>(name)
        .Case("O0", &OptimizationLevel::O0)
        .Case("O1", &OptimizationLevel::O1)
        .Case("O2", &OptimizationLevel::O2)
        .Case("O3", &OptimizationLevel::O3)
        .Case("Os", &OptimizationLevel::Os)
        .Case("Oz", &OptimizationLevel::Oz)
        .Default(nullptr);
}

bool parseTuning(StringRef text, PipelineTuningOptions &tuning) {
    SmallVector<StringRef> flags;
    text.split(flags, ';', -1, false);
    // Attributes are added outside the pipeline, so compile.c acts on this one.
    flags.erase(std::remove(flags.begin(), flags.end(), "keep-attributes"), flags.end());
    tuning.LoopUnrolling = tuning.LoopInterleaving = is_contained(flags, "unroll-loops");
    tuning.LoopVectorization = is_contained(flags, "vectorize-loops");
    tuning.SLPVectorization = is_contained(flags, "vectorize-slp");
    return flags.size() == size_t{tuning.LoopUnrolling} + tuning.LoopVectorization + tuning.SLPVectorization;
}

ModulePassManager build(TargetMachine *machine, OptimizationLevel level,
                        const PipelineTuningOptions &tuning) {
    if (machine)
        machine->setOptLevel(static_cast<decltype(machine->getOptLevel())>(level.getSpeedupLevel()));
    PassBuilder builder(machine, tuning);
    ext::registerPlugins(builder);
    if (level == OptimizationLevel::O0)
        return builder.buildO0DefaultPipeline(level);
#if CLANG_TRACKS_ASSIGNMENTS
    builder.registerPipelineStartEPCallback(
        [](ModulePassManager &passes, OptimizationLevel) { passes.addPass(AssignmentTrackingPass()); });
#endif
    return builder.buildPerModuleDefaultPipeline(level);
}

} // namespace

void ext::acceptClangPipeline(PassBuilder &builder, TargetMachine *machine) {
    builder.registerPipelineParsingCallback(
        [machine](StringRef text, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement> inner) {
            if (!inner.empty() || !text.consume_front("clang<") || !text.consume_back(">"))
                return false;
            const auto [levelName, flags] = text.split(';');
            const OptimizationLevel *level = levelNamed(levelName);
            PipelineTuningOptions tuning;
            if (!level || !parseTuning(flags, tuning))
                return false;
            passes.addPass(ResumeNameCounterPass());
            passes.addPass(build(machine, *level, tuning));
            return true;
        });
}
