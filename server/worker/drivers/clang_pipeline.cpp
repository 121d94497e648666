#include "server/worker/drivers/clang_pipeline.hpp"

#include "server/worker/drivers/common.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace {

// A module numbers clashing names (.str.1, str.2) with one counter, which bitcode does not store, and the
// numbers reach the symbol table. So the front end may embed two empty offload objects as its last act: the
// second one's name shows the counter. This pass winds the counter on to there, and removes both.
struct ResumeNameCounterPass : PassInfoMixin<ResumeNameCounterPass> {
    static constexpr unsigned highestNumber = 1U << 24;

    static StringRef name() {
        return "ResumeNameCounterPass";
    }
    static bool isRequired() {
        return true;
    }
    static GlobalVariable *markerIn(const MDNode *entry) {
        auto *object = entry->getNumOperands()
                           ? mdconst::dyn_extract_or_null<GlobalVariable>(entry->getOperand(0))
                           : nullptr;
        auto *type = object ? dyn_cast<ArrayType>(object->getValueType()) : nullptr;
        return type && type->getNumElements() == 0 ? object : nullptr;
    }
    static void remove(GlobalVariable *marker) {
        Module &module = *marker->getParent();
        SmallVector<GlobalValue *> used;
        if (GlobalVariable *list = collectUsedGlobalVariables(module, used, true))
            list->eraseFromParent();
        used.erase(std::remove(used.begin(), used.end(), marker), used.end());
        appendToCompilerUsed(module, used);
        marker->removeDeadConstantUsers();
        if (marker->use_empty())
            marker->eraseFromParent();
    }
    static PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
        NamedMDNode *objects = module.getNamedMetadata("llvm.embedded.objects");
        if (!objects || objects->getNumOperands() != 2)
            return PreservedAnalyses::all();
        GlobalVariable *first = markerIn(objects->getOperand(0)), *second = markerIn(objects->getOperand(1));
        unsigned number = 0;
        if (!first || !second || first == second ||
            second->getName().rsplit('.').second.getAsInteger(10, number) || number > highestNumber)
            return PreservedAnalyses::all();
        objects->eraseFromParent();
        remove(second);
        for (unsigned i = 1; i < number; i++)
            (new GlobalVariable(module, first->getValueType(), false, GlobalValue::ExternalLinkage, nullptr,
                                first->getName()))
                ->eraseFromParent();
        remove(first);
        return PreservedAnalyses::none();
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
