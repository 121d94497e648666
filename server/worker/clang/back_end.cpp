#include "server/worker/clang/back_end.h"

#include "server/worker/ext/internal.hpp"

#include <clang/Basic/TargetInfo.h>
#include <clang/Basic/Version.h>
#include <clang/CodeGen/BackendUtil.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticBuffer.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <llvm/Transforms/IPO/Internalize.h>
#if PLUGINS_HAVE_OWN_LIBRARY
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

using namespace llvm;

// The library exports this, but no installed header declares it.
namespace clang::CodeGen {
void mergeDefaultFunctionDefinitionAttributes(Function &, const CodeGenOptions &, const LangOptions &,
                                              const clang::TargetOptions &, bool willInternalize);
} // namespace clang::CodeGen

struct ExtClang : clang::DiagnosticConsumer {
    explicit ExtClang(ExtDiagnosticHandler *handler) : report(handler) {}

    void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic &info) override {
        SmallString<256> text;
        info.FormatDiagnostic(text);
        ExtDiagnostic diagnostic = {};
        diagnostic.severity = level >= clang::DiagnosticsEngine::Error ? LLVMDSError : LLVMDSWarning;
        diagnostic.message = text.c_str();
        report(&diagnostic);
    }

    clang::CompilerInstance instance;
    ExtDiagnosticHandler *report;
};

// ThinLTO hands its pass builder only to plugins. So this program is one, which the loader knows as "".
extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
    PassPluginLibraryInfo plugin = {};
    plugin.APIVersion = LLVM_PLUGIN_API_VERSION;
    plugin.PluginName = "irmill";
    plugin.PluginVersion = "";
    plugin.RegisterPassBuilderCallbacks = [](PassBuilder &builder) {
        ext::followPasses(*builder.getPassInstrumentationCallbacks());
    };
    return plugin;
}

namespace {

const char *readFlags(clang::CompilerInvocation &invocation, char *const *flags) {
    std::vector<const char *> words;
    while (*flags)
        words.push_back(*flags++);
    clang::TextDiagnosticBuffer said;
#if CLANG_BACK_END_TAKES_INSTANCE
    clang::DiagnosticOptions options;
#else
    auto options = makeIntrusiveRefCnt<clang::DiagnosticOptions>();
#endif
    clang::DiagnosticsEngine engine(makeIntrusiveRefCnt<clang::DiagnosticIDs>(), options, &said, false);
    if (clang::CompilerInvocation::CreateFromArgs(invocation, words, engine, "/clang"))
        return nullptr;
    return said.err_begin() == said.err_end() ? "clang refuses the flags"
                                              : ext::keep(said.err_begin()->second);
}

// Some would load code, or pass options to LLVM, past the checks of `plugins` and `llvm_args`.
const char *unsupportedFlag(clang::CompilerInstance &instance) {
    const clang::CodeGenOptions &options = instance.getCodeGenOpts();
    const std::pair<bool, const char *> flags[] = {
        {!instance.getFrontendOpts().LLVMArgs.empty(), "-mllvm"},
        {!instance.getFrontendOpts().Plugins.empty(), "-load"},
        {!options.PassPlugins.empty(), "-fpass-plugin"},
        {!options.DebugPass.empty(), "-mdebug-pass"},
        {!all_of(options.LimitFloatPrecision, isDigit), "-mlimit-float-precision"},
        {options.TimePasses, "-ftime-report"},
        {options.LinkBitcodePostopt, "-mlink-builtin-bitcode-postopt"},
        {options.getEmbedBitcode() != clang::CodeGenOptions::Embed_Off, "-fembed-bitcode"},
        {!options.OffloadObjects.empty(), "-fembed-offload-object"},
        {!options.OptRecordFile.empty(), "-opt-record-file"},
        {options.MisExpect, "-Wmisexpect"},
        {options.OptimizationRemark.hasValidPattern() || options.OptimizationRemarkMissed.hasValidPattern() ||
             options.OptimizationRemarkAnalysis.hasValidPattern(),
         "-Rpass"},
    };
    for (const auto &[isGiven, name] : flags)
        if (isGiven)
            return name;
    return nullptr;
}

void hideLinked(Module &module, const StringSet<> &linked) {
    internalizeModule(
        module, [&](const GlobalValue &value) { return !value.hasName() || !linked.count(value.getName()); });
}

const char *linkLibrary(clang::CompilerInstance &instance, Module &module,
                        const clang::CodeGenOptions::BitcodeFileToLink &file) {
    auto bytes = MemoryBuffer::getFile(file.Filename);
    if (!bytes)
        return ext::keep("cannot read " + file.Filename);
    auto library = getOwningLazyBitcodeModule(std::move(*bytes), module.getContext());
    if (!library)
        return ext::keep(file.Filename + ": " + toString(library.takeError()));
    for (Function &function : **library)
        if (file.PropagateAttrs && !function.isIntrinsic())
            clang::CodeGen::mergeDefaultFunctionDefinitionAttributes(
                function, instance.getCodeGenOpts(), instance.getLangOpts(), instance.getTargetOpts(),
                file.Internalize);
    const bool failed = file.Internalize
                            ? Linker::linkModules(module, std::move(*library), file.LinkFlags, hideLinked)
                            : Linker::linkModules(module, std::move(*library), file.LinkFlags);
    return failed ? ext::keep("cannot link " + file.Filename) : nullptr;
}

} // namespace

const void *ext_clang_library_code(void) {
    return reinterpret_cast<const void *>(clang::getClangFullVersion);
}

ExtClang *ext_clang_create(char *const *flags, ExtDiagnosticHandler *handler, ExtClangFacts *facts,
                           const char **fault) {
    auto made = std::make_unique<ExtClang>(handler);
    clang::CompilerInstance &instance = made->instance;
    *fault = readFlags(instance.getInvocation(), flags);
    if (*fault)
        return nullptr;
    *facts = {unsupportedFlag(instance), !instance.getCodeGenOpts().ThinLTOIndexFile.empty(),
              instance.getFrontendOpts().DashX.getLanguage() != clang::Language::LLVM_IR,
              !instance.getCodeGenOpts().DisableLLVMPasses};
#if CLANG_BACK_END_TAKES_INSTANCE
    instance.createVirtualFileSystem(vfs::getRealFileSystem(), made.get());
#endif
    instance.createDiagnostics(made.get(), false);
    return made.release();
}

void ext_clang_add_plugin(ExtClang *clang, const char *path) {
    clang->instance.getCodeGenOpts().PassPlugins.emplace_back(path);
}

LLVMModuleRef ext_clang_read_thin(LLVMContextRef context, ExtBytes input, const char *name) {
    auto modules = expectedToOptional(getBitcodeModuleList({StringRef(input.bytes, input.size), name}));
    for (BitcodeModule &each : modules.value_or(std::vector<BitcodeModule>())) {
        const auto info = expectedToOptional(each.getLTOInfo());
        if (!info || !info->IsThinLTO)
            continue;
        auto module = expectedToOptional(each.parseModule(*unwrap(context)));
        return module ? wrap(module->release()) : nullptr;
    }
    return nullptr;
}

const char *ext_clang_prepare(ExtClang *clang, LLVMModuleRef reference) {
    clang::CompilerInstance &instance = clang->instance;
    Module &module = *unwrap(reference);
    if (!instance.createTarget())
        return "clang does not know the target";
    const clang::TargetOptions &target = instance.getTargetOpts();
    LLVMSetTarget(reference, target.Triple.c_str());
    if (module.getDataLayoutStr().empty())
        module.setDataLayout(instance.getTarget().getDataLayoutString());
    LLVMContext &context = module.getContext();
    // clang keeps the names of IR that it has read.
    context.setDiscardValueNames(instance.getCodeGenOpts().DiscardValueNames &&
                                 instance.getFrontendOpts().DashX.getLanguage() != clang::Language::LLVM_IR);
    context.setDefaultTargetCPU(target.CPU);
    context.setDefaultTargetFeatures(join(target.Features, ","));
    for (const auto &file : instance.getCodeGenOpts().LinkBitcodeFiles)
        if (const char *fault = linkLibrary(instance, module, file))
            return fault;
    return nullptr;
}

ExtBytes ext_clang_run(ExtClang *clang, LLVMModuleRef module, ExtClangOutput kind) {
    static constexpr clang::BackendAction actions[] = {clang::Backend_EmitLL, clang::Backend_EmitBC,
                                                       clang::Backend_EmitAssembly, clang::Backend_EmitObj};
    static SmallString<0> written;
    clang::CompilerInstance &instance = clang->instance;
    ext_clang_add_plugin(clang, "");
    instance.LoadRequestedPlugins();
    auto stream = std::make_unique<raw_svector_ostream>(written);
    const StringRef layout = instance.getTarget().getDataLayoutString();
#if CLANG_BACK_END_TAKES_INSTANCE
    clang::emitBackendOutput(instance, instance.getCodeGenOpts(), layout, unwrap(module), actions[kind],
                             vfs::getRealFileSystem(), std::move(stream));
#else
    clang::EmitBackendOutput(instance.getDiagnostics(), instance.getHeaderSearchOpts(),
                             instance.getCodeGenOpts(), instance.getTargetOpts(), instance.getLangOpts(),
                             layout, unwrap(module), actions[kind], vfs::getRealFileSystem(),
                             std::move(stream));
#endif
    return {written.data(), written.size()};
}
