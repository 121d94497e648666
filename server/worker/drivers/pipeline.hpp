// What the files that stand for opt's driver share.
#pragma once

#include "server/worker/drivers/common.hpp"

#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Transforms/Utils/Debugify.h>

#include <optional>

struct ExtPipeline {
    ExtPipeline(llvm::Module &subject, const ExtToolFlags &toolFlags)
        : module(subject), flags(toolFlags), libraryInfo(ext::libraryInfo(subject, toolFlags)) {}

    llvm::Module &module;
    const ExtToolFlags &flags;
    llvm::TargetLibraryInfoImpl libraryInfo;
    llvm::LoopAnalysisManager loopAnalyses;
    llvm::FunctionAnalysisManager functionAnalyses;
    llvm::CGSCCAnalysisManager sccAnalyses;
    llvm::ModuleAnalysisManager moduleAnalyses;
    llvm::PassInstrumentationCallbacks callbacks;
    std::optional<llvm::StandardInstrumentations> instrumentations;
    llvm::DebugifyEachInstrumentation debugify;
    DebugifyStatsMap debugifyStatistics;
#if OPT_CHECKS_ORIGINAL_DEBUG_INFO
    DebugInfoPerPass debugInfoBefore;
#endif
    std::optional<llvm::PassBuilder> builder;
    llvm::ModulePassManager passes;
    const char *text = nullptr;  // the pipeline that is being parsed
    std::string written;         // by a writer that ran by itself
    llvm::SmallString<0> output; // of one in the pipeline
    llvm::raw_svector_ostream stream{output};
};

namespace ext {

#if HAS_STANDARD_OPTIONAL
using Profile = std::optional<llvm::PGOOptions>;
#else
using Profile = llvm::Optional<llvm::PGOOptions>;
#endif

Profile profileFor(const ExtProfileFlags &flags);

// For -debugify-each and -verify-each-debuginfo-preserve.
void checkDebugInfoOfEachPass(ExtPipeline &pipeline);

} // namespace ext
