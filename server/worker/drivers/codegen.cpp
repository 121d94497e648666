#include "server/worker/drivers/codegen.hpp"

#include <llvm/CodeGen/CommandFlags.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetLoweringObjectFile.h>

using namespace llvm;

namespace {

#if !HAS_SCOPED_CODEGEN_ENUMS
using CodeGenOptLevel = CodeGenOpt::Level;
constexpr CodeGenFileType assemblyFile = CGFT_AssemblyFile, objectFile = CGFT_ObjectFile;
#else
constexpr CodeGenFileType assemblyFile = CodeGenFileType::AssemblyFile,
                          objectFile = CodeGenFileType::ObjectFile;
#endif

void applyLlcFlags(TargetOptions &options, const ExtToolFlags &flags) {
    options.BinutilsVersion = TargetMachine::parseBinutilsVersion(flags.binutils_version);
    options.ObjectFilenameForDebug = "-";
    if (flags.split_dwarf_file)
        options.MCOptions.SplitDwarfFile = flags.split_dwarf_file;
    for (char **folder = flags.include_folders; folder && *folder; folder++)
        options.MCOptions.IASSearchPaths.emplace_back(*folder);
    options.MCOptions.AsmVerbose = flags.asm_verbose;
    options.MCOptions.ShowMCEncoding = flags.show_mc_encoding;
    options.MCOptions.PreserveAsmComments = flags.preserve_as_comments;
#if !DWARF_DIRECTORY_HAS_DEFAULT
    options.MCOptions.MCUseDwarfDirectory = flags.dwarf_directory;
#else
    options.MCOptions.MCUseDwarfDirectory = !flags.dwarf_directory_given
                                                ? MCTargetOptions::DefaultDwarfDirectory
                                            : flags.dwarf_directory ? MCTargetOptions::EnableDwarfDirectory
                                                                    : MCTargetOptions::DisableDwarfDirectory;
#endif
#if HAS_ARGUMENT_ABI_CHECK
    options.VerifyArgABICompliance = false;
#endif
#if LLC_HAS_PRINTER_OPTIONS
    if (flags.output_asm_variant >= 0)
        options.MCOptions.OutputAsmVariant = flags.output_asm_variant;
    for (char **option = flags.printer_options; option && *option; option++)
        options.MCOptions.InstPrinterOptions.emplace_back(*option);
#endif
}

// What llc changes in a machine once it has read the module.
void adaptToModule(TargetMachine &machine, [[maybe_unused]] const Module &module) {
    if (codegen::getFloatABIForCalls() != FloatABI::Default)
        machine.Options.FloatABIType = codegen::getFloatABIForCalls();
#if LLC_ADOPTS_CODE_MODEL
    if (const auto model = module.getCodeModel(); model && !codegen::getExplicitCodeModel())
        machine.setCodeModel(*model);
#endif
#if HAS_LARGE_DATA_THRESHOLD
    if (const auto threshold = codegen::getExplicitLargeDataThreshold())
        machine.setLargeDataThreshold(*threshold);
#endif
}

// NULL, or what is wrong.
const char *addNamedPass(legacy::PassManager &passes, TargetPassConfig &config, StringRef name) {
    const PassInfo *info = PassRegistry::getPassRegistry()->getPassInfo(name);
    if (!info)
        return ext::keep(("run-pass " + name + " is not registered.").str());
    if (!info->getNormalCtor())
        return ext::keep(("cannot create pass: " + info->getPassName()).str());
    Pass *pass = info->createPass();
    const std::string banner = ("After " + pass->getPassName()).str();
    config.addMachinePrePasses();
    passes.add(pass);
    config.addMachinePostPasses(banner);
    return nullptr;
}

class LegacyCodegen final : public ExtCodegen {
  public:
    explicit LegacyCodegen(const ExtCodegenOrder &order)
        : ExtCodegen(order), moduleInfo(new MachineModuleInfoWrapperPass(&machine)) {
        ext::addLibraryInfo(passes, *unwrap(order.module), &machine, *order.flags);
    }

    bool addAllPasses(const ExtToolFlags &flags, CodeGenFileType type) {
        return !machine.addPassesToEmitFile(passes, stream, splitDwarfStream(), type, flags.disable_verify,
                                            moduleInfo);
    }

    const char *addNamedPasses(const ExtToolFlags &flags) {
        TargetPassConfig *config = machine.createPassConfig(passes);
        if (config->hasLimitedCodeGenPipeline())
            return ext::keep("run-pass cannot be used with " + config->getLimitedCodeGenPipelineReason() +
                             ".");
        config->setDisableVerify(flags.disable_verify);
        passes.add(config);
        passes.add(moduleInfo);
        config->printAndVerify("");
        for (char **name = flags.run_passes; *name; name++)
            if (const char *fault =
                    StringRef(*name) == "none" ? nullptr : addNamedPass(passes, *config, *name))
                return fault;
        config->setInitialized();
        passes.add(createPrintMIRPass(stream));
        passes.add(createFreeMachineFunctionPass());
        return nullptr;
    }

    bool read(Module &module, MIRParser &mir) override {
        return !mir.parseMachineFunctions(module, preparedInfo());
    }

    void run(Module &module) override {
        ext::traceMachineCode(preparedInfo());
        ext::announcePipeline();
        passes.run(module);
    }

  private:
    MachineModuleInfo &preparedInfo() {
        if (!std::exchange(isPrepared, true))
            machine.getObjFileLowering()->Initialize(moduleInfo->getMMI().getContext(), machine);
        return moduleInfo->getMMI();
    }

    bool isPrepared = false;
    MachineModuleInfoWrapperPass *moduleInfo;
    legacy::PassManager &passes = ext::createCodegenManager();
};

} // namespace

LLVMTargetMachineRef ext_machine_create(LLVMTargetRef target, const char *triple, LLVMCodeGenOptLevel level,
                                        const ExtToolFlags *llc_flags) {
    TargetOptions options = codegen::InitTargetOptionsFromCodeGenFlags(Triple(triple));
    if (llc_flags)
        applyLlcFlags(options, *llc_flags);
    return reinterpret_cast<LLVMTargetMachineRef>(ext::unwrapTarget(target).createTargetMachine(
        ext::TripleArgument(triple), codegen::getCPUStr(), codegen::getFeaturesStr(), options,
        codegen::getExplicitRelocModel(), codegen::getExplicitCodeModel(),
        static_cast<CodeGenOptLevel>(level)));
}

ExtMir *ext_mir_parse(LLVMContextRef context, ExtBytes input, const char *name,
                      ExtLayoutChooser *choose_layout, void *user, LLVMModuleRef *module) {
    auto applyFlags = [](Function &function) {
        codegen::setFunctionAttributes(codegen::getCPUStr(), codegen::getFeaturesStr(), function);
    };
    std::unique_ptr<MIRParser> parser = createMIRParser(
        MemoryBuffer::getMemBuffer(StringRef(input.bytes, input.size), name), *unwrap(context), applyFlags);
    *module =
        parser ? wrap(parser->parseIRModule(ext::layoutCallback(choose_layout, user)).release()) : nullptr;
    return *module ? reinterpret_cast<ExtMir *>(parser.release()) : nullptr;
}

ExtCodegen *ext_codegen_create(const ExtCodegenOrder *order, const char **fault) {
    const ExtToolFlags &flags = *order->flags;
    const CodeGenFileType type = order->type == LLVMObjectFile ? objectFile : assemblyFile;
    adaptToModule(*ext::unwrapMachine(order->machine), *unwrap(order->module));
#if LLC_HAS_PGO_KIND
    if (flags.profile.kind == EXT_PGO_USE_SAMPLES)
        ext::unwrapMachine(order->machine)->setPGOOption(PGOOptions("", "", "", "", PGOOptions::SampleUse));
#endif
#if LLC_HAS_NEW_PASS_MANAGER
    if (flags.machine_passes || flags.llc_enable_new_pm)
        return ext::createMachinePipeline(*order, type, fault);
#endif
    auto generator = std::make_unique<LegacyCodegen>(*order);
    *fault = flags.run_passes ? generator->addNamedPasses(flags) : nullptr;
    const bool isWhole = flags.run_passes ? !*fault : generator->addAllPasses(flags, type);
    return isWhole ? generator.release() : nullptr;
}

const char *ext_codegen_expand(ExtCodegen *generator) {
    return generator->text();
}

bool ext_codegen_read_mir(ExtCodegen *generator, LLVMModuleRef module, ExtMir *mir) {
    return generator->read(*unwrap(module), *reinterpret_cast<MIRParser *>(mir));
}

ExtBytes ext_codegen_run(ExtCodegen *generator, LLVMModuleRef module) {
    generator->run(*unwrap(module));
    if (raw_ostream *file = ext::createFile(generator->splitDwarfName))
        *file << generator->splitDwarf;
    return {generator->buffer.c_str(), generator->buffer.size()};
}

bool ext_codegen_stops_early(void) {
    return !TargetPassConfig::willCompleteCodeGenPipeline();
}
