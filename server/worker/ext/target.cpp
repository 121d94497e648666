#include "server/worker/ext/internal.hpp"

#include <llvm/CodeGen/CommandFlags.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptionsCommandFlags.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetMachine.h>
#if HAS_TARGET_PARSER_LIBRARY
#include <llvm/TargetParser/TargetParser.h>
#else
#include <llvm/Support/TargetParser.h>
#endif

using namespace llvm;

namespace {

#if !SUBTARGET_SHOWS_TABLES
// These tables are private. An explicit instantiation may name private members.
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
ArrayRef<SubtargetSubTypeKV> cpusOf(const MCSubtargetInfo &info) {
    return info.getAllProcessorDescriptions();
}
ArrayRef<SubtargetFeatureKV> featuresOf(const MCSubtargetInfo &info) {
    return info.getAllProcessorFeatures();
}
#endif

using SubtargetTriple = std::conditional_t<SUBTARGET_TAKES_PARSED_TRIPLE, Triple, StringRef>;

std::unique_ptr<MCSubtargetInfo> genericSubtarget(LLVMTargetRef target, const char *triple) {
    return std::unique_ptr<MCSubtargetInfo>(
        ext::unwrapTarget(target).createMCSubtargetInfo(SubtargetTriple(triple), "", ""));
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
#if OPT_TAKES_LAYOUT_FROM_TRIPLE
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

bool ext_cpu_has_feature(const char *triple, const char *cpu, const char *feature) {
    const char *error = nullptr;
    LLVMTargetRef target = ext_target_find(nullptr, &triple, &error);
    if (!target || !ext_target_has_cpu(target, triple, cpu))
        return false;
    const std::unique_ptr<MCSubtargetInfo> info(
        ext::unwrapTarget(target).createMCSubtargetInfo(SubtargetTriple(triple), cpu, ""));
    return any_of(featuresOf(*info), [&](const SubtargetFeatureKV &known) {
        return StringRef(known.Key) == feature && info->getFeatureBits()[known.Value];
    });
}

unsigned ext_amdgpu_isa_version(const char *cpu) {
    if (AMDGPU::parseArchAMDGCN(cpu) == AMDGPU::GK_NONE)
        return 0;
    const AMDGPU::IsaVersion version = AMDGPU::getIsaVersion(cpu);
    return version.Major * 1000 + version.Minor * 100 + version.Stepping;
}

const char *ext_machine_layout(LLVMTargetMachineRef machine) {
    return ext::keep(ext::unwrapMachine(machine)->createDataLayout().getStringRepresentation());
}
