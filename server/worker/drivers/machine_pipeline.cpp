// llc with -passes or -enable-new-pm.
#include "server/worker/drivers/codegen.hpp"

#if LLC_HAS_NEW_PASS_MANAGER

#include <llvm/CodeGen/MIRPrinter.h>
#include <llvm/CodeGen/MachinePassManager.h>
#include <llvm/CodeGen/MachineVerifier.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Target/CGPassBuilderOption.h>
#include <llvm/Target/TargetLoweringObjectFile.h>

using namespace llvm;

namespace {

class MachinePipeline final : public ExtCodegen {
  public:
    explicit MachinePipeline(const ExtCodegenOrder &order)
        : ExtCodegen(order), verifiesEnds(!order.flags->disable_verify && !order.verify_each),
          logsPasses(order.flags->pass_log != EXT_LOG_NOTHING), moduleInfo(&machine),
          instrumentations(unwrap(order.module)->getContext(), logsPasses, order.verify_each) {
        const Module &module = *unwrap(order.module);
        machine.getObjFileLowering()->Initialize(moduleInfo.getContext(), machine);
        registerCodeGenCallback(callbacks, machine);
        functions.registerPass([&] { return TargetLibraryAnalysis(ext::libraryInfo(module, *order.flags)); });
#if HAS_RUNTIME_LIBRARY_ANALYSIS
        modules.registerPass(
            [&] { return ext::runtimeLibrary<RuntimeLibraryAnalysis>(module, machine.Options); });
#endif
        modules.registerPass([&] { return MachineModuleAnalysis(moduleInfo); });
        builder = std::make_unique<PassBuilder>(&machine, PipelineTuningOptions(), std::nullopt, &callbacks);
        ext::registerPlugins(*builder);
        builder->registerModuleAnalyses(modules);
        builder->registerCGSCCAnalyses(components);
        builder->registerFunctionAnalyses(functions);
        builder->registerLoopAnalyses(loops);
        builder->registerMachineFunctionAnalyses(machineFunctions);
        builder->crossRegisterProxies(loops, functions, components, modules, &machineFunctions);
        instrumentations.registerCallbacks(callbacks, &modules);
        ext::followPasses(callbacks);
    }

    // These return NULL, or what is wrong.
    const char *addAllPasses(CodeGenFileType type) {
        CGPassBuilderOption options = getCGPassBuilderOption();
        options.DisableVerify = !verifiesEnds;
        options.DebugPM = logsPasses;
        return ext::messageOf(
            machine.buildCodeGenPipeline(passes, stream, splitDwarfStream(), type, options, &callbacks));
    }

    const char *addNamedPasses(const char *names) {
        if (TargetPassConfig::hasLimitedCodeGenPipeline())
            return ext::keep("--passes cannot be used with " +
                             TargetPassConfig::getLimitedCodeGenPipelineReason() + ".");
        if (const char *fault = ext::messageOf(builder->parsePassPipeline(passes, names)))
            return fault;
        passes.addPass(PrintMIRPreparePass(stream));
        MachineFunctionPassManager ending;
        if (LLC_VERIFIES_AFTER_PASSES && verifiesEnds)
            ending.addPass(MachineVerifierPass());
        ending.addPass(PrintMIRPass(stream));
        FunctionPassManager forEachFunction;
        forEachFunction.addPass(createFunctionToMachineFunctionPassAdaptor(std::move(ending)));
        passes.addPass(createModuleToFunctionPassAdaptor(std::move(forEachFunction)));
        return nullptr;
    }

    bool read(Module &module, MIRParser &mir) override {
        return !mir.parseMachineFunctions(module, modules);
    }

    void run(Module &module) override {
        passes.run(module, modules);
    }

    const char *text() override {
        return ext::pipelineText(passes, callbacks);
    }

  private:
    bool verifiesEnds, logsPasses;
    MachineModuleInfo moduleInfo;
    PassInstrumentationCallbacks callbacks;
    StandardInstrumentations instrumentations;
    MachineFunctionAnalysisManager machineFunctions;
    LoopAnalysisManager loops;
    FunctionAnalysisManager functions;
    CGSCCAnalysisManager components;
    ModuleAnalysisManager modules;
    std::unique_ptr<PassBuilder> builder;
    ModulePassManager passes;
};

} // namespace

ExtCodegen *ext::createMachinePipeline(const ExtCodegenOrder &order, CodeGenFileType type,
                                       const char **fault) {
    auto pipeline = std::make_unique<MachinePipeline>(order);
    const char *names = order.flags->machine_passes;
    *fault = names ? pipeline->addNamedPasses(names) : pipeline->addAllPasses(type);
    return *fault ? nullptr : pipeline.release();
}

#endif
