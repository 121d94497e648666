#include "server/worker/drivers/common.hpp"

#include <llvm/ADT/SmallString.h>
#include <llvm/CodeGen/CommandFlags.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetLoweringObjectFile.h>
#include <llvm/Target/TargetMachine.h>
#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Analysis/RuntimeLibcallInfo.h>
#endif

using namespace llvm;

namespace {

#if LLVM_VERSION_MAJOR < 19
using CodeGenOptLevel = CodeGenOpt::Level;
constexpr CodeGenFileType assemblyFile = CGFT_AssemblyFile, objectFile = CGFT_ObjectFile;
#else
constexpr CodeGenFileType assemblyFile = CodeGenFileType::AssemblyFile,
                          objectFile = CodeGenFileType::ObjectFile;
#endif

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
