// opt's options for profile-guided optimisation. tool_options.c has refused the mixtures that opt refuses.
#include "server/worker/drivers/pipeline.hpp"

#include <llvm/Support/VirtualFileSystem.h>

using namespace llvm;

ext::Profile ext::profileFor(const ExtProfileFlags &flags) {
    const bool marksOnly =
        flags.kind == EXT_PGO_NONE && (flags.adds_debug_info || flags.adds_probes || flags.memory_file);
    if (flags.kind == EXT_PGO_NONE && flags.context_kind == EXT_PGO_NONE && !marksOnly)
        return {};
    const PGOOptions::PGOAction actions[] = {PGOOptions::NoAction, PGOOptions::IRInstr, PGOOptions::IRUse,
                                             PGOOptions::SampleUse};
    const PGOOptions::CSPGOAction contextActions[] = {PGOOptions::NoCSAction, PGOOptions::CSIRInstr,
                                                      PGOOptions::CSIRUse};
    auto nameIf = [](bool isUsed, const char *name) { return isUsed && name ? name : ""; };
    return PGOOptions(nameIf(flags.kind != EXT_PGO_NONE, flags.file),
                      nameIf(flags.context_kind == EXT_PGO_GENERATE, flags.context_file),
                      nameIf(flags.kind != EXT_PGO_GENERATE && !marksOnly, flags.remapping_file),
#if HAS_MEMORY_PROFILES
                      nameIf(true, flags.memory_file),
#endif
#if PGO_OPTIONS_TAKE_FILE_SYSTEM
                      vfs::getRealFileSystem(),
#endif
                      actions[flags.kind], contextActions[flags.context_kind],
#if HAS_COLD_FUNCTION_CHOICE
                      static_cast<PGOOptions::ColdFuncOpt>(flags.cold_functions),
#endif
                      marksOnly && flags.adds_debug_info, marksOnly && flags.adds_probes);
}
