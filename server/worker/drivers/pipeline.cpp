#include "server/worker/drivers/clang_pipeline.hpp"
#include "server/worker/drivers/common.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeWriterPass.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/IPO/WholeProgramDevirt.h>
#include <llvm/Transforms/Utils/Debugify.h>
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
    DebugifyEachInstrumentation debugify;
    DebugifyStatsMap debugifyStatistics;
    std::optional<PassBuilder> builder;
    ModulePassManager passes;
    const char *text = nullptr; // the pipeline that is being parsed
    std::string output;
};

namespace {

const char *messageOf(Error error) {
    return error ? ext::keep(toString(std::move(error))) : nullptr;
}

void debugifyEachPass(ExtPipeline &pipeline) {
#if LLVM_VERSION_MAJOR < 19
    pipeline.debugify.registerCallbacks(pipeline.callbacks);
#else
    pipeline.debugify.setDIStatsMap(pipeline.debugifyStatistics);
    pipeline.debugify.setDebugifyMode(DebugifyMode::SyntheticDebugInfo);
    pipeline.debugify.registerCallbacks(pipeline.callbacks, pipeline.moduleAnalyses);
#endif
}

// Parses the text once to find its faults, and again wherever a default pipeline reaches the point.
template <typename Manager, typename... Rest>
const char *extend(PassBuilder &builder,
                   void (PassBuilder::*registerAt)(const std::function<void(Manager &, Rest...)> &),
                   const char *text) {
    Manager trial;
    if (const char *fault = messageOf(builder.parsePassPipeline(trial, text)))
        return fault;
    (builder.*registerAt)(
        [&builder, text](Manager &manager, Rest...) { cantFail(builder.parsePassPipeline(manager, text)); });
    return nullptr;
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
    if (pipeline.flags.debugify_each)
        debugifyEachPass(pipeline);
    ext::acceptClangPipeline(*pipeline.builder, machine);
    ext::tracePasses(pipeline.callbacks);
    ext::followPasses(pipeline.callbacks);
}

// Unlike a PassModel, whose name belongs to its type, this one takes its name from C.
template <typename Unit> class CPass final : public detail::PassConcept<Unit, AnalysisManager<Unit>> {
  public:
    // PassManager::addPass would wrap it in a PassModel, so it goes straight into the protected list.
    static void addTo(PassManager<Unit> &manager, const ExtPass &pass, StringRef mention) {
        struct Access : PassManager<Unit> {
            using PassManager<Unit>::Passes;
        };
        (manager.*&Access::Passes).emplace_back(new CPass(pass, mention));
    }

    PreservedAnalyses run(Unit &unit, AnalysisManager<Unit> &) override {
        bool changed = false;
        if constexpr (std::is_same_v<Unit, Function>)
            changed = pass.run(instance, wrap(unit.getParent()), wrap(&unit));
        else
            changed = pass.run(instance, wrap(&unit), nullptr);
        return changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
    }
    void printPipeline(raw_ostream &stream, function_ref<StringRef(StringRef)>) override {
        stream << mention;
    }
    StringRef name() const override {
        return pass.name;
    }
    bool isRequired() const override {
        return true;
    }

  private:
    CPass(const ExtPass &definition, StringRef text) : pass(definition), mention(text.str()) {
        const StringRef brackets = text.drop_front(std::strlen(pass.name));
        instance = pass.instantiate(pass.definition, brackets.substr(1, brackets.size() - 2).str().c_str());
    }

    ExtPass pass;
    std::string mention;
    const void *instance;
};

using Inner = ArrayRef<PassBuilder::PipelineElement>;

bool mentions(StringRef text, Inner inner, const ExtPass &pass) {
    return inner.empty() && text.consume_front(pass.name) &&
           (text.empty() || (text.front() == '<' && text.back() == '>'));
}

// Like LLVM's function passes, ours may stand in a list of a higher level. But the first name sets the level
// of the whole pipeline, by the first manager that accepts it.
template <typename Manager, typename Adapt>
void acceptFunctionPass(ExtPipeline &pipeline, const ExtPass &pass, Adapt adapt) {
    pipeline.builder->registerPipelineParsingCallback(
        [&pipeline, pass, adapt](StringRef text, Manager &manager, Inner inner) {
            if (!mentions(text, inner, pass) || text.data() == pipeline.text)
                return false;
            FunctionPassManager functionPasses;
            CPass<Function>::addTo(functionPasses, pass, text);
            manager.addPass(adapt(std::move(functionPasses)));
            return true;
        });
}

template <typename Unit> void acceptPass(ExtPipeline &pipeline, const ExtPass &pass) {
    pipeline.builder->registerPipelineParsingCallback(
        [pass](StringRef text, PassManager<Unit> &manager, Inner inner) {
            const bool mentioned = mentions(text, inner, pass);
            if (mentioned)
                CPass<Unit>::addTo(manager, pass, text);
            return mentioned;
        });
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

void ext_pipeline_add_pass(ExtPipeline *pipeline, const ExtPass *pass) {
    if (!pass->is_function_pass)
        return acceptPass<Module>(*pipeline, *pass);
    acceptPass<Function>(*pipeline, *pass);
    acceptFunctionPass<ModulePassManager>(*pipeline, *pass, [](FunctionPassManager passes) {
        return createModuleToFunctionPassAdaptor(std::move(passes));
    });
    acceptFunctionPass<CGSCCPassManager>(*pipeline, *pass, [](FunctionPassManager passes) {
        return createCGSCCToFunctionPassAdaptor(std::move(passes));
    });
}

const char *ext_pipeline_run_on_function(ExtPipeline *pipeline, LLVMValueRef reference, const char *text) {
    Function &function = *unwrap<Function>(reference);
    FunctionPassManager passes;
    if (const char *fault = messageOf(pipeline->builder->parsePassPipeline(passes, text)))
        return fault;
    // The caller may have changed the function since its analyses were made.
    pipeline->functionAnalyses.invalidate(function, PreservedAnalyses::none());
    passes.run(function, pipeline->functionAnalyses);
    return nullptr;
}

const char *ext_pipeline_parse(ExtPipeline *pipeline, const char *text) {
    pipeline->text = text;
    return messageOf(pipeline->builder->parsePassPipeline(pipeline->passes, text));
}

const char *ext_pipeline_extend(ExtPipeline *pipeline, const char *point, const char *text) {
    PassBuilder &builder = *pipeline->builder;
    const StringRef name = point;
    if (name == "peephole")
        return extend(builder, &PassBuilder::registerPeepholeEPCallback, text);
    if (name == "late-loop-optimizations")
        return extend(builder, &PassBuilder::registerLateLoopOptimizationsEPCallback, text);
    if (name == "loop-optimizer-end")
        return extend(builder, &PassBuilder::registerLoopOptimizerEndEPCallback, text);
    if (name == "scalar-optimizer-late")
        return extend(builder, &PassBuilder::registerScalarOptimizerLateEPCallback, text);
    if (name == "cgscc-optimizer-late")
        return extend(builder, &PassBuilder::registerCGSCCOptimizerLateEPCallback, text);
    if (name == "vectorizer-start")
        return extend(builder, &PassBuilder::registerVectorizerStartEPCallback, text);
    if (name == "pipeline-start")
        return extend(builder, &PassBuilder::registerPipelineStartEPCallback, text);
    if (name == "pipeline-early-simplification")
        return extend(builder, &PassBuilder::registerPipelineEarlySimplificationEPCallback, text);
    if (name == "optimizer-last")
        return extend(builder, &PassBuilder::registerOptimizerLastEPCallback, text);
#if LLVM_VERSION_MAJOR >= 19
    if (name == "optimizer-early")
        return extend(builder, &PassBuilder::registerOptimizerEarlyEPCallback, text);
    if (name == "full-link-time-optimization-early")
        return extend(builder, &PassBuilder::registerFullLinkTimeOptimizationEarlyEPCallback, text);
    if (name == "full-link-time-optimization-last")
        return extend(builder, &PassBuilder::registerFullLinkTimeOptimizationLastEPCallback, text);
#endif
#if LLVM_VERSION_MAJOR >= 22
    if (name == "vectorizer-end")
        return extend(builder, &PassBuilder::registerVectorizerEndEPCallback, text);
#endif
    return "the pipelines have no such point";
}

void ext_pipeline_run(ExtPipeline *pipeline) {
    ext::announcePipeline();
    pipeline->passes.run(pipeline->module, pipeline->moduleAnalyses);
}

const char *ext_pipeline_expand(ExtPipeline *pipeline) {
    std::string text;
    raw_string_ostream stream(text);
    pipeline->passes.printPipeline(stream, [&](StringRef passClass) {
        const StringRef name = pipeline->callbacks.getPassNameForClassName(passClass);
        return name.empty() ? passClass : name;
    });
    return ext::keep(stream.str());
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
