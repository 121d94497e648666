#include "server/worker/ext/internal.hpp"

#include <llvm/ADT/SmallString.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/CodeGen/CommandFlags.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptionsCommandFlags.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetLoweringObjectFile.h>
#include <llvm/Target/TargetMachine.h>
#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Analysis/RuntimeLibcallInfo.h>
#endif

using namespace llvm;

namespace {

#if LLVM_VERSION_MAJOR < 22
using TripleArgument = StringRef;
#else
using TripleArgument = Triple;
#endif

#if LLVM_VERSION_MAJOR < 19
using CodeGenOptLevel = CodeGenOpt::Level;
constexpr CodeGenFileType assemblyFile = CGFT_AssemblyFile, objectFile = CGFT_ObjectFile;

// LLVM 14 keeps these tables private. An explicit instantiation may name private members.
ArrayRef<SubtargetSubTypeKV> cpusOf(const MCSubtargetInfo &info);
ArrayRef<SubtargetFeatureKV> featuresOf(const MCSubtargetInfo &info);
template <auto cpus, auto features> struct Tables {
    friend ArrayRef<SubtargetSubTypeKV> cpusOf(const MCSubtargetInfo &info) {
        return info.*cpus;
    }
    friend ArrayRef<SubtargetFeatureKV> featuresOf(const MCSubtargetInfo &info) {
        return info.*features;
    }
};
template struct Tables<&MCSubtargetInfo::ProcDesc, &MCSubtargetInfo::ProcFeatures>;
#else
constexpr CodeGenFileType assemblyFile = CodeGenFileType::AssemblyFile,
                          objectFile = CodeGenFileType::ObjectFile;

ArrayRef<SubtargetSubTypeKV> cpusOf(const MCSubtargetInfo &info) {
    return info.getAllProcessorDescriptions();
}
ArrayRef<SubtargetFeatureKV> featuresOf(const MCSubtargetInfo &info) {
    return info.getAllProcessorFeatures();
}
#endif

const Target &unwrapTarget(LLVMTargetRef target) {
    return *reinterpret_cast<const Target *>(target);
}

std::unique_ptr<MCSubtargetInfo> genericSubtarget(LLVMTargetRef target, const char *triple) {
    return std::unique_ptr<MCSubtargetInfo>(
        unwrapTarget(target).createMCSubtargetInfo(TripleArgument(triple), "", ""));
}

void applyLlcFlags(TargetOptions &options, const ExtToolFlags &flags) {
    options.BinutilsVersion = TargetMachine::parseBinutilsVersion(flags.binutils_version);
    options.ObjectFilenameForDebug = "-";
    options.MCOptions.AsmVerbose = flags.asm_verbose;
    options.MCOptions.ShowMCEncoding = flags.show_mc_encoding;
    options.MCOptions.PreserveAsmComments = flags.preserve_as_comments;
#if LLVM_VERSION_MAJOR < 19
    options.MCOptions.MCUseDwarfDirectory = flags.dwarf_directory;
#else
    options.MCOptions.MCUseDwarfDirectory = !flags.dwarf_directory_given
                                                ? MCTargetOptions::DefaultDwarfDirectory
                                            : flags.dwarf_directory ? MCTargetOptions::EnableDwarfDirectory
                                                                    : MCTargetOptions::DisableDwarfDirectory;
#endif
#if LLVM_VERSION_MAJOR >= 22
    options.VerifyArgABICompliance = false;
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
#if LLVM_VERSION_MAJOR >= 19
    if (const auto model = module.getCodeModel(); model && !codegen::getExplicitCodeModel())
        machine.setCodeModel(*model);
    if (const auto threshold = codegen::getExplicitLargeDataThreshold())
        machine.setLargeDataThreshold(*threshold);
#endif
}

} // namespace

const char *ext_triple_normalize(const char *triple) {
    return ext::keep(Triple::normalize(triple));
}

ExtArch ext_triple_arch(const char *text) {
    const Triple triple(text);
    if (triple.getArch() != Triple::UnknownArch)
        return EXT_ARCH_KNOWN;
    return triple.getArchName().empty() || triple.getArchName() == "unknown" ? EXT_ARCH_ABSENT
                                                                             : EXT_ARCH_UNRECOGNIZED;
}

const char *ext_triple_layout([[maybe_unused]] const char *text) {
#if LLVM_VERSION_MAJOR >= 22
    if (const Triple triple(text); triple.getArch() != Triple::UnknownArch)
        return ext::keep(triple.computeDataLayout(mc::getABIName()));
#endif
    return nullptr;
}

LLVMTargetRef ext_target_find(const char *arch, const char **text, const char **error) {
    Triple triple(*text);
    std::string fault;
    const Target *target = TargetRegistry::lookupTarget(arch ? arch : codegen::getMArch(), triple, fault);
    *text = ext::keep(triple.str());
    *error = target ? nullptr : ext::keep(fault);
    return reinterpret_cast<LLVMTargetRef>(const_cast<Target *>(target));
}

bool ext_target_has_cpu(LLVMTargetRef target, const char *triple, const char *cpu) {
    const auto info = genericSubtarget(target, triple);
    return info && info->isCPUStringValid(cpu);
}

void ext_target_each_cpu(LLVMTargetRef target, const char *triple, ExtNameVisitor *visit, void *user) {
    if (const auto info = genericSubtarget(target, triple))
        for (const SubtargetSubTypeKV &cpu : cpusOf(*info))
            visit(user, cpu.Key);
}

void ext_target_each_feature(LLVMTargetRef target, const char *triple, ExtNameVisitor *visit, void *user) {
    if (const auto info = genericSubtarget(target, triple))
        for (const SubtargetFeatureKV &feature : featuresOf(*info))
            visit(user, feature.Key);
}

LLVMTargetMachineRef ext_machine_create(LLVMTargetRef target, const char *triple, LLVMCodeGenOptLevel level,
                                        const ExtToolFlags *llc_flags) {
    TargetOptions options = codegen::InitTargetOptionsFromCodeGenFlags(Triple(triple));
    if (llc_flags)
        applyLlcFlags(options, *llc_flags);
    return reinterpret_cast<LLVMTargetMachineRef>(unwrapTarget(target).createTargetMachine(
        TripleArgument(triple), codegen::getCPUStr(), codegen::getFeaturesStr(), options,
        codegen::getExplicitRelocModel(), codegen::getExplicitCodeModel(),
        static_cast<CodeGenOptLevel>(level)));
}

const char *ext_machine_layout(LLVMTargetMachineRef machine) {
    return ext::keep(ext::unwrapMachine(machine)->createDataLayout().getStringRepresentation());
}

// Never destroyed: that would only cost time before the process exits.
struct ExtCodegen {
    TargetMachine *machine = nullptr;
    MachineModuleInfoWrapperPass *moduleInfo = nullptr;
    legacy::PassManager &passes = ext::createCodegenManager();
    SmallString<0> buffer;
    raw_svector_ostream stream{buffer};
};

ExtCodegen *ext_codegen_create(LLVMTargetMachineRef reference, LLVMModuleRef moduleReference,
                               LLVMCodeGenFileType type, const ExtToolFlags *flags) {
#if LLVM_VERSION_MAJOR < 22
    auto &machine = static_cast<LLVMTargetMachine &>(*ext::unwrapMachine(reference));
#else
    TargetMachine &machine = *ext::unwrapMachine(reference);
#endif
    const Module &module = *unwrap(moduleReference);
    adaptToModule(machine, module);

    auto generator = std::make_unique<ExtCodegen>();
    generator->machine = &machine;
    generator->passes.add(new TargetLibraryInfoWrapperPass(ext::libraryInfo(module, *flags)));
#if LLVM_VERSION_MAJOR >= 22
    const TargetOptions &options = machine.Options;
    generator->passes.add(new RuntimeLibraryInfoWrapper(module.getTargetTriple(), options.ExceptionModel,
                                                        options.FloatABIType, options.EABIVersion,
                                                        options.MCOptions.ABIName, options.VecLib));
#endif
    generator->moduleInfo = new MachineModuleInfoWrapperPass(&machine);
    const bool failed = machine.addPassesToEmitFile(generator->passes, generator->stream, nullptr,
                                                    type == LLVMObjectFile ? objectFile : assemblyFile,
                                                    flags->disable_verify, generator->moduleInfo);
    return failed ? nullptr : generator.release();
}

ExtBytes ext_codegen_run(ExtCodegen *generator, LLVMModuleRef module) {
    MachineModuleInfo &moduleInfo = generator->moduleInfo->getMMI();
    generator->machine->getObjFileLowering()->Initialize(moduleInfo.getContext(), *generator->machine);
    ext::traceMachineCode(moduleInfo);
    ext::announcePipeline();
    generator->passes.run(*unwrap(module));
    return {generator->buffer.c_str(), generator->buffer.size()};
}
