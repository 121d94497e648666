#include "server/worker/drivers/pipeline.hpp"

#include "server/worker/drivers/clang_pipeline.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Transforms/IPO/WholeProgramDevirt.h>

using namespace llvm;

namespace {

using ext::messageOf;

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
    const ExtToolFlags &flags = pipeline.flags;
    tuning.LoopUnrolling = !flags.disable_loop_unrolling;
#if HAS_UNIFIED_LTO
    tuning.UnifiedLTO = flags.unified_lto;
#endif
#if HAS_LOOP_FUSION_TUNING
    tuning.LoopFusion = flags.enable_loop_fusion;
#endif
    PrintPassOptions log;
    log.Verbose = flags.pass_log == EXT_LOG_VERBOSELY;
    log.SkipAnalyses = flags.pass_log == EXT_LOG_QUIETLY;
#if INSTRUMENTATION_TAKES_CONTEXT
    pipeline.instrumentations.emplace(pipeline.module.getContext(), flags.pass_log != EXT_LOG_NOTHING,
                                      verifyEach, log);
#else
    pipeline.instrumentations.emplace(flags.pass_log != EXT_LOG_NOTHING, verifyEach, log);
#endif
#if INSTRUMENTATION_TAKES_MODULE_ANALYSES
    pipeline.instrumentations->registerCallbacks(pipeline.callbacks, &pipeline.moduleAnalyses);
#else
    pipeline.instrumentations->registerCallbacks(pipeline.callbacks, &pipeline.functionAnalyses);
#endif
    if (RECORDS_PASS_NAMES_ONLY_TO_PRINT)
        ext_option_set("print-pipeline-passes", "true");
    const ext::Profile profile = ext::profileFor(flags.profile);
    if (machine)
        machine->setPGOOption(profile);
    pipeline.builder.emplace(machine, tuning, profile, &pipeline.callbacks);
    ext::checkDebugInfoOfEachPass(pipeline);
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

} // namespace

ExtPipeline *ext_pipeline_create(LLVMModuleRef module, LLVMTargetMachineRef reference,
                                 const ExtToolFlags *flags, bool verify_each) {
    TargetMachine *machine = ext::unwrapMachine(reference);
    auto *pipeline = new ExtPipeline(*unwrap(module), *flags);
#if !VCALL_VISIBILITY_CHECKS_TYPE_INFO
    updateVCallVisibilityInModule(pipeline->module, false, {});
#else
    updateVCallVisibilityInModule(pipeline->module, false, {}, false, [](StringRef) { return true; });
#endif
    createBuilder(*pipeline, machine, verify_each);
    pipeline->functionAnalyses.registerPass([&] { return TargetLibraryAnalysis(pipeline->libraryInfo); });
#if HAS_RUNTIME_LIBRARY_ANALYSIS
    if (machine)
        pipeline->moduleAnalyses.registerPass(
            [&] { return ext::runtimeLibrary<RuntimeLibraryAnalysis>(pipeline->module, machine->Options); });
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
#if HAS_EARLY_AND_LTO_EXTENSION_POINTS
    if (name == "optimizer-early")
        return extend(builder, &PassBuilder::registerOptimizerEarlyEPCallback, text);
    if (name == "full-link-time-optimization-early")
        return extend(builder, &PassBuilder::registerFullLinkTimeOptimizationEarlyEPCallback, text);
    if (name == "full-link-time-optimization-last")
        return extend(builder, &PassBuilder::registerFullLinkTimeOptimizationLastEPCallback, text);
#endif
#if HAS_VECTORIZER_END_EXTENSION_POINT
    if (name == "vectorizer-end")
        return extend(builder, &PassBuilder::registerVectorizerEndEPCallback, text);
#endif
    return "the pipelines have no such point";
}

ExtBytes ext_pipeline_run(ExtPipeline *pipeline) {
    ext::announcePipeline();
    pipeline->passes.run(pipeline->module, pipeline->moduleAnalyses);
    if (pipeline->flags.debugify_each && pipeline->flags.debugify_export)
        exportDebugifyStats(pipeline->flags.debugify_export, pipeline->debugifyStatistics);
    return {pipeline->output.c_str(), pipeline->output.size()};
}

const char *ext_pipeline_expand(ExtPipeline *pipeline) {
    return ext::pipelineText(pipeline->passes, pipeline->callbacks);
}

const char *ext_pass_listing(void) {
    std::string text;
    raw_string_ostream stream(text);
    PassBuilder().printPassNames(stream);
    return ext::keep(stream.str());
}
