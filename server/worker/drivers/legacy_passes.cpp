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

using namespace llvm;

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
    ext::addLibraryInfo(passes, module, machine, *flags);
    passes.add(
        createTargetTransformInfoWrapperPass(machine ? machine->getTargetIRAnalysis() : TargetIRAnalysis()));
    if (debugifies)
        passes.add(createDebugifyModulePass());
    if (machine)
        passes.add(static_cast<ext::CodegenMachine *>(machine)->createPassConfig(passes));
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
