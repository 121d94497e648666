#include "server/worker/drivers/common.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Bitcode/BitcodeWriterPass.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/IR/IRPrintingPasses.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/PassInfo.h>
#include <llvm/PassRegistry.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Debugify.h>
#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Analysis/RuntimeLibcallInfo.h>
#endif

using namespace llvm;

namespace {

void addTargetInfo(legacy::PassManager &passes, const Module &module, TargetMachine *machine,
                   const ExtToolFlags &flags) {
    passes.add(new TargetLibraryInfoWrapperPass(ext::libraryInfo(module, flags)));
#if LLVM_VERSION_MAJOR >= 22
    if (machine) {
        const TargetOptions &options = machine->Options;
        passes.add(new RuntimeLibraryInfoWrapper(module.getTargetTriple(), options.ExceptionModel,
                                                 options.FloatABIType, options.EABIVersion,
                                                 options.MCOptions.ABIName, options.VecLib));
    }
#endif
    passes.add(
        createTargetTransformInfoWrapperPass(machine ? machine->getTargetIRAnalysis() : TargetIRAnalysis()));
}

TargetPassConfig *createPassConfig(TargetMachine &machine, legacy::PassManager &passes) {
#if LLVM_VERSION_MAJOR < 22
    return static_cast<LLVMTargetMachine &>(machine).createPassConfig(passes);
#else
    return machine.createPassConfig(passes);
#endif
}

} // namespace

bool ext_legacy_pass_exists(const char *name) {
    const PassInfo *info = PassRegistry::getPassRegistry()->getPassInfo(StringRef(name));
    return *name && info && info->getNormalCtor();
}

ExtBytes ext_legacy_run(LLVMModuleRef moduleReference, LLVMTargetMachineRef machineReference,
                        const ExtToolFlags *flags, bool verify_each, ExtWriter writer) {
    Module &module = *unwrap(moduleReference);
    TargetMachine *machine = ext::unwrapMachine(machineReference);
    // Never destroyed: that would only cost time before the process exits.
    auto &passes = *new DebugifyCustomPassManager;
    auto &buffer = *new SmallVector<char, 0>;
    auto &stream = *new raw_svector_ostream(buffer);

    passes.setDIStatsMap(*new DebugifyStatsMap);
    if (flags->debugify_each)
        passes.setDebugifyMode(DebugifyMode::SyntheticDebugInfo);
    const bool debugifies = flags->enable_debugify && !flags->debugify_each;
    addTargetInfo(passes, module, machine, *flags);
    if (debugifies)
        passes.add(createDebugifyModulePass());
    if (machine)
        passes.add(createPassConfig(*machine, passes));
    for (char **name = flags->pass_flags; name && *name; name++) {
        passes.add(PassRegistry::getPassRegistry()->getPassInfo(StringRef(*name))->createPass());
        if (verify_each)
            passes.add(createVerifierPass());
    }
    if (!flags->disable_verify && !verify_each)
        passes.add(createVerifierPass());
    if (debugifies)
        passes.add(createCheckDebugifyModulePass());
    if (writer == EXT_WRITE_TEXT)
        passes.add(createPrintModulePass(stream, "", flags->preserve_ll_uselistorder));
    if (writer == EXT_WRITE_BITCODE)
        passes.add(createBitcodeWriterPass(stream, flags->preserve_bc_uselistorder));
    passes.run(module);
    return {buffer.data(), buffer.size()};
}
