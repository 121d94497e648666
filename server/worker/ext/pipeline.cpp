#include "server/worker/ext/internal.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeWriterPass.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/IPO/WholeProgramDevirt.h>
#if LLVM_VERSION_MAJOR < 19
#include <llvm/IR/IRPrintingPasses.h>
#else
#include <llvm/IRPrinter/IRPrintingPasses.h>
#endif
#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Analysis/RuntimeLibcallInfo.h>
#endif

#include <optional>

using namespace llvm;

struct ExtPipeline {
    ExtPipeline(Module &subject, const ExtToolFlags &toolFlags)
        : module(subject), flags(toolFlags), libraryInfo(ext::libraryInfo(subject, toolFlags)) {}

    Module &module;
    const ExtToolFlags &flags;
    TargetLibraryInfoImpl libraryInfo;
    LoopAnalysisManager loopAnalyses;
    FunctionAnalysisManager functionAnalyses;
    CGSCCAnalysisManager sccAnalyses;
    ModuleAnalysisManager moduleAnalyses;
    PassInstrumentationCallbacks callbacks;
    std::optional<StandardInstrumentations> instrumentations;
    std::optional<PassBuilder> builder;
    ModulePassManager passes;
    std::string output;
};

namespace {

const char *messageOf(Error error) {
    return error ? ext::keep(toString(std::move(error))) : nullptr;
}

void createBuilder(ExtPipeline &pipeline, TargetMachine *machine, bool verifyEach) {
    PipelineTuningOptions tuning;
    tuning.LoopUnrolling = !pipeline.flags.disable_loop_unrolling;
#if LLVM_VERSION_MAJOR < 19
    pipeline.instrumentations.emplace(pipeline.flags.debug_pass_manager, verifyEach);
    pipeline.instrumentations->registerCallbacks(pipeline.callbacks, &pipeline.functionAnalyses);
    // LLVM 14 records the pipeline names of its passes only under this option.
    ext_option_set("print-pipeline-passes", "true");
    pipeline.builder.emplace(machine, tuning, None, &pipeline.callbacks);
#else
    pipeline.instrumentations.emplace(pipeline.module.getContext(), pipeline.flags.debug_pass_manager,
                                      verifyEach);
    pipeline.instrumentations->registerCallbacks(pipeline.callbacks, &pipeline.moduleAnalyses);
    pipeline.builder.emplace(machine, tuning, std::nullopt, &pipeline.callbacks);
#endif
    ext::followPasses(pipeline.callbacks);
}

template <typename MakePass> ExtBytes write(ExtPipeline &pipeline, MakePass makePass) {
    pipeline.output.clear();
    raw_string_ostream stream(pipeline.output);
    stream.SetBufferSize(1 << 16);
    makePass(stream).run(pipeline.module, pipeline.moduleAnalyses);
    stream.flush();
    return {pipeline.output.data(), pipeline.output.size()};
}

} // namespace

ExtPipeline *ext_pipeline_create(LLVMModuleRef module, LLVMTargetMachineRef reference,
                                 const ExtToolFlags *flags, bool verify_each) {
    TargetMachine *machine = ext::unwrapMachine(reference);
    auto *pipeline = new ExtPipeline(*unwrap(module), *flags);
#if LLVM_VERSION_MAJOR < 19
    updateVCallVisibilityInModule(pipeline->module, false, {});
#else
    updateVCallVisibilityInModule(pipeline->module, false, {}, false, [](StringRef) { return true; });
#endif
    createBuilder(*pipeline, machine, verify_each);
    pipeline->functionAnalyses.registerPass([&] { return TargetLibraryAnalysis(pipeline->libraryInfo); });
#if LLVM_VERSION_MAJOR >= 22
    if (machine)
        pipeline->moduleAnalyses.registerPass([&] {
            const TargetOptions &options = machine->Options;
            return RuntimeLibraryAnalysis(pipeline->module.getTargetTriple(), options.ExceptionModel,
                                          options.FloatABIType, options.EABIVersion,
                                          options.MCOptions.ABIName, options.VecLib);
        });
#endif
    return pipeline;
}

const char *ext_pipeline_choose_alias_analyses(ExtPipeline *pipeline, const char *text) {
    PassBuilder &builder = *pipeline->builder;
    AAManager aliasAnalyses;
    if (const char *fault = messageOf(builder.parseAAPipeline(aliasAnalyses, text)))
        return fault;
    // The first registration of an analysis wins, so the builder's defaults come last.
    pipeline->functionAnalyses.registerPass([&] { return std::move(aliasAnalyses); });
    builder.registerModuleAnalyses(pipeline->moduleAnalyses);
    builder.registerCGSCCAnalyses(pipeline->sccAnalyses);
    builder.registerFunctionAnalyses(pipeline->functionAnalyses);
    builder.registerLoopAnalyses(pipeline->loopAnalyses);
    builder.crossRegisterProxies(pipeline->loopAnalyses, pipeline->functionAnalyses, pipeline->sccAnalyses,
                                 pipeline->moduleAnalyses);
    return nullptr;
}

const char *ext_pipeline_run(ExtPipeline *pipeline, const char *text) {
    if (const char *fault = messageOf(pipeline->builder->parsePassPipeline(pipeline->passes, text)))
        return fault;
    pipeline->passes.run(pipeline->module, pipeline->moduleAnalyses);
    return nullptr;
}

ExtBytes ext_pipeline_print_module(ExtPipeline *pipeline) {
    const ExtToolFlags &flags = pipeline->flags;
    return write(*pipeline, [&](raw_ostream &stream) {
#if LLVM_VERSION_MAJOR < 19
        return PrintModulePass(stream, "", flags.preserve_ll_uselistorder);
#else
        return PrintModulePass(stream, "", flags.preserve_ll_uselistorder, flags.module_summary);
#endif
    });
}

ExtBytes ext_pipeline_write_bitcode(ExtPipeline *pipeline) {
    const ExtToolFlags &flags = pipeline->flags;
    return write(*pipeline, [&](raw_ostream &stream) {
        return BitcodeWriterPass(stream, flags.preserve_bc_uselistorder, flags.module_summary,
                                 flags.module_hash);
    });
}

const char *ext_pass_listing(void) {
    std::string text;
    raw_string_ostream stream(text);
    PassBuilder().printPassNames(stream);
    return ext::keep(stream.str());
}
